// gRPC at its fastest on one core: completion queues, each polled by the only thread that uses it.
#include <fstream>
#include <future>
#include <optional>
#include <thread>

#include "grpc_setup.h"
#include "harness.h"
#include "messages.h"

namespace bench {
namespace {

using Stubs = std::vector<std::unique_ptr<Echo::Stub>>;

void set_deadline(grpc::ClientContext& context) {
  context.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
}

bool call_blocking(Echo::Stub& stub, const Blob& request, Blob& reply) {
  grpc::ClientContext context;
  set_deadline(context);
  return stub.Say(&context, request, &reply).ok() && same(reply, request);
}

template <class Message>
struct AsyncCall {
  void start(const Message& request, grpc::CompletionQueue& queue) {
    reader.reset();
    set_deadline(context.emplace());
    if constexpr (std::is_same_v<Message, Order>) {
      reader = stub->AsyncPlace(&*context, request, &queue);
    } else {
      reader = stub->AsyncSay(&*context, request, &queue);
    }
    reader->Finish(&reply, &status, this);
  }
  bool echoed(const Message& request) const { return status.ok() && same(reply, request); }

  Echo::Stub* stub = nullptr;
  Clock::time_point began = Clock::now();
  std::optional<grpc::ClientContext> context;
  std::unique_ptr<grpc::ClientAsyncResponseReader<Message>> reader;
  Message reply;
  grpc::Status status;
};

// `next_request` gives what each call sends, which must equal `expected`.
template <class Message>
void keep_in_flight(const Workload& workload, const Stubs& stubs, Tally& tally, const Message& expected,
                    const auto& next_request) {
  grpc::CompletionQueue queue;
  std::vector<AsyncCall<Message>> calls(workload.in_flight());
  for (std::size_t turn = 0; auto& call : calls) {
    call.stub = stubs[turn++ % stubs.size()].get();
    call.start(next_request(), queue);
  }
  void* tag = nullptr;
  bool ok = false;
  for (std::size_t open = calls.size(); open > 0 && queue.Next(&tag, &ok);) {
    auto& call = *static_cast<AsyncCall<Message>*>(tag);
    if (tally.record(call.began, call.echoed(expected))) {
      call.start(next_request(), queue);
    } else {
      --open;
    }
  }
}

template <class Message>
void call_async(const Workload& workload, const Stubs& stubs, Tally& tally) {
  const auto request = make_request<Message>(workload.payload);
  keep_in_flight(workload, stubs, tally, request, [&request]() -> const Message& { return request; });
}

void send_file(const Workload& workload, const Stubs& stubs, const Blob& expected, Tally& tally) {
  const std::string path = temporary_file(workload.payload);
  Blob request = make_request<Blob>(std::string(workload.payload.size(), '\0'));
  keep_in_flight(workload, stubs, tally, expected, [&]() -> const Blob& {
    std::string& bytes = *request.mutable_data();
    std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
    return request;
  });
}

// Runs `caller(queue)`, while another thread gives each call that ends to `on_end`.
void poll_beside(const auto& caller, const auto& on_end) {
  grpc::CompletionQueue queue;
  const std::jthread poller([&] {
    void* tag = nullptr;
    for (bool ok = false; queue.Next(&tag, &ok);) on_end(static_cast<AsyncCall<Blob>*>(tag));
  });
  caller(queue);
  queue.Shutdown();
}

struct PromisedCall : AsyncCall<Blob> {
  std::promise<void> promise;
  std::future<void> future;
};

void wait_on_futures(const Workload& workload, Echo::Stub& stub, const Blob& request, Tally& tally) {
  std::vector<PromisedCall> calls(workload.in_flight());
  const auto caller = [&](grpc::CompletionQueue& queue) {
    for (bool going = true; going;) {
      for (PromisedCall& call : calls) {
        if (call.future.valid()) {
          call.future.get();
          going = tally.record(call.began, call.echoed(request));
        }
        if (!going) continue;
        call.stub = &stub;
        call.future = (call.promise = {}).get_future();
        call.start(request, queue);
      }
    }
  };
  // The promise is moved out, since the caller replaces it as soon as it is kept.
  poll_beside(caller, [](AsyncCall<Blob>* call) {
    std::promise<void>(std::move(static_cast<PromisedCall*>(call)->promise)).set_value();
  });
}

// A queue's timeouts are rounded up to a millisecond. So a second thread keeps better time at low rates, and
// a single one is cheaper at high rates, where replies keep waking it.
void call_on_schedule(Echo::Stub& stub, const Blob& request, Tally& tally) {
  const auto on_end = [&](void* tag) {
    const std::unique_ptr<AsyncCall<Blob>> call(static_cast<AsyncCall<Blob>*>(tag));
    const bool late = call->status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED;
    const Ending failure = late ? Ending::shed : Ending::wrong;
    tally.record_scheduled(call->began, call->echoed(request) ? Ending::correct : failure);
  };
  Schedule schedule(tally);
  const auto run = [&](grpc::CompletionQueue& queue, const auto& wait_until) {
    while (const auto due = schedule.next()) {
      wait_until(*due);
      auto* call = new AsyncCall<Blob>;  // The queue holds it.
      call->stub = &stub;
      call->began = *due;
      call->start(request, queue);
    }
  };
  if (!is_set("BENCH_TICKED")) {
    const auto sleep_until = [](Clock::time_point due) { std::this_thread::sleep_until(due); };
    return poll_beside([&](grpc::CompletionQueue& queue) { run(queue, sleep_until); }, on_end);
  }
  grpc::CompletionQueue queue;
  void* tag = nullptr;
  bool ok = false;
  run(queue, [&](Clock::time_point due) {
    const auto deadline = std::chrono::system_clock::now() + (due - Clock::now());
    while (Clock::now() < due && queue.AsyncNext(&tag, &ok, deadline) == grpc::CompletionQueue::GOT_EVENT) {
      on_end(tag);
    }
  });
  for (queue.Shutdown(); queue.Next(&tag, &ok);) on_end(tag);
}

// Calls `step`, which says whether it went well, until the run is over.
void repeat(Tally& tally, const auto& step) {
  for (Clock::time_point began = Clock::now(); tally.record(began, step());) continue;
}

void read_stream(Echo::Stub& stub, const Blob& request, Tally& tally) {
  grpc::ClientContext context;
  const auto stream = stub.Repeat(&context, request);
  Blob reply;
  repeat(tally, [&] { return stream->Read(&reply) && same(reply, request); });
  context.TryCancel();
}

void upload(Echo::Stub& stub, const Blob& request, Tally& tally) {
  grpc::ClientContext context;
  Total total;
  const auto stream = stub.Collect(&context, &total);
  std::uint64_t sent = 0;
  repeat(tally, [&] { return stream->Write(request, gathered(++sent > 1)); });
  if (!stream->WritesDone() || !stream->Finish().ok() || total.calls() != sent) {
    throw std::runtime_error("the server did not get every message");
  }
}

void ping_pong(Echo::Stub& stub, const Blob& request, Tally& tally) {
  grpc::ClientContext context;
  const auto stream = stub.Chat(&context);
  Blob reply;
  repeat(tally, [&] { return stream->Write(request) && stream->Read(&reply) && same(reply, request); });
  context.TryCancel();
}

void write_while_reading(Echo::Stub& stub, const Blob& request, Tally& tally) {
  grpc::ClientContext context;
  context.AddMetadata(kPipelined, "yes");
  grpc::CompletionQueue queue;
  Blob reply;
  void* const read = &reply;
  void* const written = &queue;
  const auto stream = stub.AsyncChat(&context, &queue, written);
  stream->Read(&reply, read);
  void* tag = nullptr;
  bool ok = false;
  for (Clock::time_point began = Clock::now(); queue.Next(&tag, &ok);) {
    if (tag == written) {
      if (ok) stream->Write(request, gathered(true), written);
    } else if (tally.record(began, ok && same(reply, request)) && ok) {
      stream->Read(&reply, read);
    } else {
      break;
    }
  }
  context.TryCancel();
  queue.Shutdown();
  while (queue.Next(&tag, &ok)) continue;
}

void drive(const Workload& workload, Tally& tally) {
  const auto request = make_request<Blob>(workload.payload);
  Stubs stubs(workload.connections);
  for (auto& stub : stubs) stub = connect(workload.port);

  const std::string& style = workload.style;
  if (style == "file") return send_file(workload, stubs, request, tally);
  if (style == "future") return wait_on_futures(workload, *stubs.front(), request, tally);
  if (style == "open") return call_on_schedule(*stubs.front(), request, tally);
  if (style == "stream") return read_stream(*stubs.front(), request, tally);
  if (style == "upload") return upload(*stubs.front(), request, tally);
  if (style == "ping-pong") return ping_pong(*stubs.front(), request, tally);
  if (style == "duplex") return write_while_reading(*stubs.front(), request, tally);
  if (style == "idle") {
    Blob reply;
    return call_once_and_idle(
        workload, [&](std::size_t connection) { return call_blocking(*stubs[connection], request, reply); });
  }
  if (style == "sync") {
    return run_blocking_callers(workload, tally, [&](std::size_t connection, Tally& own) {
      Blob reply;
      repeat(own, [&] { return call_blocking(*stubs[connection], request, reply); });
    });
  }
  is_set("BENCH_NESTED") ? call_async<Order>(workload, stubs, tally)
                         : call_async<Blob>(workload, stubs, tally);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_contestant(
      argc, argv,
      {"async", "sync", "future", "file", "stream", "upload", "ping-pong", "duplex", "open", "idle"},
      bench::serve_grpc, bench::drive);
}
