#pragma once

#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>
#include <future>
#include <latch>

#include "roost_server.h"

// The ways in which echo-roost calls. Each goes on until its tally says that the run is over.
namespace bench {

// For a Result, or for what a stream's `read` gives.
bool echoes(const auto& reply, const auto& request) { return reply && same(*reply, request); }

inline awaitable<void> call_in_turn(EchoClient client, const Blob& request, Tally& tally) {
  for (Clock::time_point began = Clock::now();;) {
    const auto reply = co_await client.Say(request);
    if (!tally.record(began, echoes(reply, request))) break;
  }
}

inline awaitable<void> order_in_turn(EchoClient client, const Order& request, Tally& tally) {
  for (Clock::time_point began = Clock::now();;) {
    const auto reply = co_await client.Place(request);
    if (!tally.record(began, echoes(reply, request))) break;
  }
}

inline awaitable<void> send_oneway(EchoClient client, const Blob& request, Tally& tally) {
  const auto oneway = client.oneway();
  for (Clock::time_point began = Clock::now();;) {
    const roost::Status written = co_await oneway.Drop(request);
    if (!tally.record(began, written.ok())) break;
  }
}

inline bool holds(const roost::Attachment& attachment, std::string_view bytes) {
  for (const auto& part : attachment.parts()) {
    if (!bytes.starts_with(part.bytes())) return false;
    bytes.remove_prefix(part.size);
  }
  return bytes.empty();
}

// With a path, each call opens that file, which holds the request's bytes.
inline awaitable<void> attach_in_turn(EchoClient client, const Blob& request, Tally& tally,
                                      std::string path) {
  auto options = roost::CallOptions().attachment(roost::Attachment(request.data()));
  for (Clock::time_point began = Clock::now();;) {
    if (!path.empty()) options = roost::CallOptions().attachment(*roost::Attachment::from_file(path));
    const auto reply = co_await client.Say(options, Blob());
    if (!tally.record(began, reply && holds(reply.attachment(), request.data()))) break;
  }
}

awaitable<void> read_replies(const auto& stream, const Blob& request, Tally& tally) {
  for (Clock::time_point began = Clock::now();;) {
    const auto reply = co_await stream.read();
    if (!tally.record(began, echoes(reply, request))) break;
  }
  stream.cancel();
}

inline awaitable<void> read_stream(EchoClient client, const Blob& request, Tally& tally) {
  const auto stream = client.Repeat(request);
  co_await read_replies(stream, request, tally);
}

inline awaitable<void> upload(EchoClient client, const Blob& request, Tally& tally) {
  const auto stream = client.Collect();
  Clock::time_point began = Clock::now();
  std::uint64_t sent = 0;
  for (bool going = true; going; ++sent) {
    const roost::Status written = co_await stream.write(request);
    going = tally.record(began, written.ok());
  }
  const auto total = co_await stream.finish();
  tally.record(began, total && total->calls() == sent);
}

inline awaitable<void> ping_pong(EchoClient client, const Blob& request, Tally& tally) {
  const auto stream = client.Chat();
  for (Clock::time_point began = Clock::now();;) {
    const roost::Status written = co_await stream.write(request);
    const auto reply = co_await stream.read();
    if (!tally.record(began, written.ok() && echoes(reply, request))) break;
  }
}

awaitable<void> write_until_cancelled(const auto& stream, const Blob& request) {
  for (roost::Status written; written.ok();) written = co_await stream.write(request);
}

inline awaitable<void> write_while_reading(EchoClient client, const Blob& request, Tally& tally) {
  using roost::asio::experimental::awaitable_operators::operator&&;
  const auto stream = client.Chat();
  auto both = write_until_cancelled(stream, request) && read_replies(stream, request, tally);
  co_await std::move(both);
}

// One call in flight, whose callback starts the next.
struct CallbackChain {
  void call() {
    client.Say(request, [this](const roost::Result<Blob>& reply) {
      tally.record(began, echoes(reply, request)) ? call() : finished.count_down();
    });
  }

  const EchoClient& client;
  const Blob& request;
  Tally& tally;
  std::latch& finished;
  Clock::time_point began = Clock::now();
};

inline void chain_callbacks(const Workload& workload, const EchoClient& client, const Blob& request,
                            Tally& tally) {
  std::latch finished(static_cast<std::ptrdiff_t>(workload.in_flight()));
  std::vector chains(workload.in_flight(), CallbackChain{client, request, tally, finished});
  for (CallbackChain& chain : chains) chain.call();
  finished.wait();
}

// One thread waits for the oldest call, and replaces it.
inline void wait_on_futures(const Workload& workload, const EchoClient& client, const Blob& request,
                            Tally& tally) {
  struct Call {
    Clock::time_point began = Clock::now();
    std::future<roost::Result<Blob>> reply;
  };
  std::vector<Call> calls(workload.in_flight());
  for (bool going = true; going;) {
    for (Call& call : calls) {
      if (call.reply.valid()) going = tally.record(call.began, echoes(call.reply.get(), request));
      if (going) call.reply = client.Say(request, roost::asio::use_future);
    }
  }
}

inline Ending ending_of(const roost::Result<Blob>& reply, const Blob& request) {
  if (reply) return same(*reply, request) ? Ending::correct : Ending::wrong;
  const roost::Code code = reply.error().code();
  const bool shed = code == roost::Code::deadline_exceeded || code == roost::Code::resource_exhausted;
  return shed ? Ending::shed : Ending::wrong;
}

inline awaitable<void> call_on_schedule(EchoClient client, const Blob& request, Tally& tally) {
  roost::asio::steady_timer timer(co_await roost::asio::this_coro::executor);
  Schedule schedule(tally);
  const bool ticked = is_set("BENCH_TICKED");
  std::size_t open = 0;
  while (const auto due = schedule.next()) {
    if (Clock::now() < *due) {
      timer.expires_at(ticked ? std::chrono::ceil<std::chrono::milliseconds>(*due) : *due);
      co_await timer.async_wait(roost::asio::use_awaitable);
    }
    ++open;
    client.Say(request, [&, due = *due](const roost::Result<Blob>& reply) {
      tally.record_scheduled(due, ending_of(reply, request));
      --open;
    });
  }
  while (open != 0) co_await roost::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace bench
