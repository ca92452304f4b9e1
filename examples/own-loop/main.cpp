// Roost in a program that has its own io_context and logger. Its code all runs on the main thread.
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include "greeter.roost.h"
#include "roost/roost.h"

namespace asio = boost::asio;

class CountingGreeter final : public demo::GreeterService {
  roost::Reply<demo::HelloReply> Hello(roost::Context& /*context*/,
                                       const demo::HelloRequest& /*request*/) override {
    demo::HelloReply reply;
    reply.set_message(fmt::format("Hello, visitor {}", ++visitors_));
    co_return reply;
  }

  int visitors_ = 0;
};

asio::awaitable<void> visit(demo::GreeterClient greeter, spdlog::logger& logger) {
  const demo::HelloRequest request;
  const auto reply = co_await greeter.Hello(request);
  logger.info(reply->message());
}

int main() {
  const auto logger = spdlog::stdout_logger_mt("shop");
  asio::io_context io;
  roost::Settings settings;
  settings.log.logger = logger;
  settings.server.executor = io.get_executor();

  roost::Runtime runtime(settings);
  CountingGreeter greeter;
  roost::Server server(runtime);
  server.add(greeter);
  if (!server.start()) return 1;

  bool failed = false;
  asio::co_spawn(io, visit(runtime.client<demo::GreeterClient>(), *logger),
                 [&failed](const std::exception_ptr& failure) { failed = failure != nullptr; });
  io.run();
  return server.stop() && !failed ? 0 : 1;
}
