// Calls without replies, gathered into batches, and flushed when their runtime goes.
#include <atomic>
#include <iostream>

#include "greeter.roost.h"
#include "roost/roost.h"

class Counter final : public demo::GreeterService {
 public:
  std::atomic<int> greeted = 0;

 private:
  roost::Reply<demo::HelloReply> Hello(roost::Context& /*context*/,
                                       const demo::HelloRequest& /*request*/) override {
    ++greeted;
    co_return demo::HelloReply();
  }
};

void greet_often(const std::string& address) {
  roost::Settings settings;
  settings.connection.linger = std::chrono::milliseconds(5);
  roost::Runtime runtime(settings);
  const auto greeter = runtime.client<demo::GreeterClient>(address).oneway();
  for (int call = 0; call < 1000; ++call) {
    greeter.Hello(demo::HelloRequest(), [](const roost::Status& written) {
      if (!written) std::cerr << written.error() << '\n';
    });
  }
}

int main() {
  roost::Runtime runtime;
  Counter counter;
  roost::Server server(runtime);
  server.add(counter);
  if (!server.start()) return 1;
  greet_often(server.address().to_string());
  std::cout << "greeted " << counter.greeted << " times\n";
}
