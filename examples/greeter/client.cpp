#include <iostream>
#include <thread>

#include "greeter.roost.h"
#include "roost/roost.h"

int main(int argc, char** argv) {
  roost::Settings settings;
  std::string name = "world";
  std::size_t count = 1;
  roost::Duration interval{};
  if (auto exit_code = roost::parse_command_line(
          argc, argv, "Calls demo.Greeter, and prints each reply.", settings,
          {roost::Option::text("name", name, "Whom to greet"),
           roost::Option::number("count", count, "How many calls to make"),
           roost::Option::duration("interval", interval, "The pause between calls")})) {
    return *exit_code;
  }

  roost::Runtime runtime(settings);
  const auto greeter = runtime.client<demo::GreeterClient>();
  demo::HelloRequest request;
  request.set_name(name);

  bool failed = false;
  for (std::size_t call = 0; call < count; ++call) {
    if (call > 0) std::this_thread::sleep_for(interval);
    const roost::Result<demo::HelloReply> reply = greeter.blocking().Hello(request);
    if (reply) {
      std::cout << reply->message() << " served_by " << reply->served_by() << std::endl;
    } else {
      std::cerr << "failed: " << reply.error() << std::endl;
      failed = true;
    }
  }
  return failed ? 1 : 0;
}
