// A handler and a call with no .proto file: a method's name, and bytes.
#include <iostream>

#include "roost/roost.h"

class Describer final : public roost::UntypedService {
 public:
  Describer() : UntypedService("demo.Anything") {}

 private:
  roost::Reply<std::string> on_call(roost::Context& context, const std::string& request) override {
    co_return fmt::format("{} got {} bytes", context.method().name(), request.size());
  }
};

int main() {
  roost::Runtime runtime;
  Describer describer;
  roost::Server server(runtime);
  server.add(describer);
  if (!server.start()) return 1;

  const roost::UntypedMethod method = runtime.method("demo.Anything/Weigh");
  std::cout << *method.blocking().call("raw bytes") << '\n';
}
