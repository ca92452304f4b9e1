// The generated client over gRPC, and what a handler can tell callers in other languages.
#include <iostream>

#include "greeter.roost.h"
#include "roost/roost.h"

class Doorman final : public demo::GreeterService {
  roost::Reply<demo::HelloReply> Hello(roost::Context& context, const demo::HelloRequest& request) override {
    context.early_metadata().add("cache-control", "no-store");
    const std::vector<std::string>& names = context.remote()->identity();
    if (names.empty()) co_return roost::permission_denied("show a certificate").with_detail(request);
    co_return demo::HelloReply();
  }
};

int main() {
  roost::Runtime runtime;
  Doorman doorman;
  roost::Server server(runtime);
  server.add(doorman);
  if (!server.start()) return 1;

  const auto greeter = runtime.client<demo::GreeterClient>("grpc://" + server.address().to_string());
  demo::HelloRequest request;
  request.set_name("Ada");
  const auto reply = greeter.blocking().Hello(request);
  if (const auto refused = reply.error().detail<demo::HelloRequest>()) {
    std::cout << refused->name() << " must " << reply.error().message() << '\n';
  }
}
