// The two interceptors that come with Roost, and one of our own.
#include <iostream>

#include "greeter.roost.h"
#include "roost/roost.h"

class Greeter final : public demo::GreeterService {
  roost::Reply<demo::HelloReply> Hello(roost::Context& /*context*/,
                                       const demo::HelloRequest& /*request*/) override {
    co_return demo::HelloReply();
  }
};

class RequireTenant final : public roost::ServerInterceptor {
  roost::asio::awaitable<roost::Status> before(roost::Context& context) override {
    if (!context.metadata().get("tenant")) co_return roost::permission_denied("name a tenant");
    co_return roost::Status();
  }
};

int main() {
  const std::string token = "example-token";
  roost::Settings settings;
  settings.server.interceptors = {roost::server_access_log(), roost::require_bearer_token({token}),
                                  std::make_shared<RequireTenant>()};
  settings.client.interceptors = {roost::send_bearer_token(token, {"demo.Greeter"})};
  roost::Runtime runtime(settings);
  Greeter service;
  roost::Server server(runtime);
  server.add(service);
  if (!server.start()) return 1;
  const auto greeter = runtime.client<demo::GreeterClient>();

  std::cout << greeter.blocking().Hello({}).error().message() << "\n";
  return greeter.blocking().Hello(roost::CallOptions().metadata("tenant", "acme"), {}) ? 0 : 1;
}
