// A server that calls its client back, over the connection that the client made.
#include <iostream>

#include "greeter.roost.h"
#include "roost/roost.h"

class Asker final : public demo::GreeterService {
 public:
  explicit Asker(roost::Runtime& runtime) : runtime_(runtime) {}

 private:
  roost::Reply<demo::HelloReply> Hello(roost::Context& context, const demo::HelloRequest& request) override {
    const auto caller = runtime_.client<demo::GreeterClient>(context.remote());
    co_return co_await caller.Hello(context, request);
  }

  roost::Runtime& runtime_;
};

class Answerer final : public demo::GreeterService {
  roost::Reply<demo::HelloReply> Hello(roost::Context& /*context*/,
                                       const demo::HelloRequest& /*request*/) override {
    demo::HelloReply reply;
    reply.set_message("answered by the client");
    co_return reply;
  }
};

int main() {
  roost::Runtime server_runtime;
  Asker asker(server_runtime);
  roost::Server server(server_runtime);
  server.add(asker);
  if (!server.start()) return 1;

  roost::Runtime runtime;
  Answerer answerer;
  roost::Server callbacks(runtime);
  callbacks.add(answerer);
  if (!callbacks.start_callbacks()) return 1;

  const auto greeter = runtime.client<demo::GreeterClient>(server.address().to_string());
  std::cout << greeter.blocking().Hello({})->message() << "\n";
}
