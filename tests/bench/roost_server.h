#pragma once

#include "echo.roost.h"
#include "harness.h"
#include "messages.h"
#include "roost/roost.h"

// The handlers and settings of echo-roost.
namespace bench {

using roost::asio::awaitable;

// The cost of a handler, for a row in which the client must be able to outrun the server.
class Work {
 public:
  void run() const {
    if (length_.count() == 0) return;
    for (const Clock::time_point began = Clock::now(); Clock::now() - began < length_;) continue;
  }

 private:
  std::chrono::duration<double, std::micro> length_{number_from("BENCH_WORK_US", 0)};
};

class Echoer final : public EchoService {
  roost::Reply<Blob> Say(roost::Context& context, const Blob& request) override {
    work_.run();
    Blob reply;
    copy(request, reply);
    if (!context.attachment().empty()) context.reply_attachment() = context.attachment();
    co_return reply;
  }

  roost::Reply<Order> Place(roost::Context& /*context*/, const Order& request) override {
    Order reply;
    copy(request, reply);
    co_return reply;
  }

  awaitable<roost::Status> Repeat(roost::Context& /*context*/, const Blob& request,
                                  roost::Writer<Blob> replies) override {
    for (;;) {
      roost::Status sent = co_await replies.write(request);
      if (!sent) co_return sent;
    }
  }

  roost::Reply<Total> Collect(roost::Context& /*context*/, roost::Reader<Blob> requests) override {
    Total total;
    Blob first;
    while (const auto request = co_await requests.read()) {
      if (total.calls() == 0) first = *request;
      if (same(*request, first)) total.set_calls(total.calls() + 1);
    }
    co_return total;
  }

  awaitable<roost::Status> Chat(roost::Context& /*context*/, roost::Reader<Blob> requests,
                                roost::Writer<Blob> replies) override {
    while (const auto request = co_await requests.read()) {
      roost::Status sent = co_await replies.write(*request);
      if (!sent) co_return sent;
    }
    co_return roost::Status();
  }

  roost::Reply<Blob> Drop(roost::Context& /*context*/, const Blob& /*request*/) override {
    dropped_.fetch_add(1, std::memory_order_relaxed);
    co_return Blob();
  }

  roost::Reply<Total> CountDropped(roost::Context& /*context*/, const Blob& /*request*/) override {
    Total total;
    total.set_calls(dropped_);
    co_return total;
  }

  Work work_;
  std::atomic<std::uint64_t> dropped_ = 0;
};

class PoolEchoer final : public EchoService {
  roost::Result<Blob> Say(roost::WorkerContext& /*context*/, const Blob& request) override {
    work_.run();
    Blob reply;
    copy(request, reply);
    return reply;
  }

  Work work_;
};

class ReadServerSpan final : public roost::ServerInterceptor {
  awaitable<roost::Status> before(roost::Context& context) override {
    if (context.span().parent == 0) co_return roost::internal("the caller's span did not arrive");
    co_return roost::Status();
  }
};

class ReadClientSpan final : public roost::ClientInterceptor {
  roost::Status before(const roost::ClientContext& context) override {
    if (!context.span.valid()) return roost::internal("the call has no span");
    return {};
  }
};

// The environment can change settings, as for any Roost program.
inline roost::Settings settings_from_environment() {
  roost::Settings settings;
  const char* const program = "echo-roost";
  if (roost::parse_command_line(1, &program, program, settings)) throw std::runtime_error("bad settings");
  if (is_set("BENCH_TRACED")) {
    settings.server.interceptors = {std::make_shared<ReadServerSpan>()};
    settings.client.interceptors = {std::make_shared<ReadClientSpan>()};
  }
  return settings;
}

inline int serve_roost(std::uint16_t port) {
  roost::Settings settings = settings_from_environment();
  settings.server.listen = fmt::format("127.0.0.1:{}", port);
  roost::Runtime runtime(settings);
  Echoer on_loop;
  PoolEchoer on_pool;
  roost::Server server(runtime);
  is_set("BENCH_POOL") ? server.add(on_pool) : server.add(on_loop);
  return server.run() ? 0 : 1;
}

}  // namespace bench
