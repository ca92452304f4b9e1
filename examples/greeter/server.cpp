#include "greeter.roost.h"
#include "roost/roost.h"

class FriendlyGreeter final : public demo::GreeterService {
  roost::Reply<demo::HelloReply> Hello(roost::Context& context, const demo::HelloRequest& request) override {
    if (request.name().empty()) co_return roost::invalid_argument("name is empty");
    demo::HelloReply reply;
    reply.set_message("Hello, " + request.name());
    reply.set_served_by(context.server_address().to_string());
    co_return reply;
  }
};

int main(int argc, char** argv) {
  roost::Settings settings;
  if (auto exit_code = roost::parse_command_line(argc, argv, "Serves demo.Greeter.", settings)) {
    return *exit_code;
  }

  roost::Runtime runtime(settings);
  FriendlyGreeter greeter;
  roost::Server server(runtime);
  server.add(greeter);
  return server.run() ? 0 : 1;  // Listens, registers and sends heartbeats; drains on SIGTERM.
}
