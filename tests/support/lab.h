#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <future>

#include "lab.roost.h"
#include "roost/roost.h"
#include "support/captured_log.h"
#include "support/sockets.h"

namespace roost::test {

lab::Note note(std::string text, std::int64_t number = 0);
std::string this_thread_name();

class LabBench final : public lab::LabService {
 public:
  explicit LabBench(Runtime& runtime) : runtime_(runtime) {}

  std::atomic<int> entered = 0;    // Handlers that have begun.
  std::atomic<int> cancelled = 0;  // Those that were then cancelled.
  std::atomic<bool> released = false;
  std::function<void()> on_work;
  asio::any_io_executor elsewhere;

 private:
  Reply<lab::Note> Echo(Context& context, const lab::Note& request) override;
  Reply<lab::Note> Sleep(Context& context, const lab::Note& request) override;
  Result<lab::Note> Block(WorkerContext& context, const lab::Note& request) override;
  Reply<lab::Note> BlockLoop(Context& context, const lab::Note& request) override;
  Reply<lab::Note> Fail(Context& context, const lab::Note& request) override;
  Reply<lab::Note> Throw(Context& context, const lab::Note& request) override;
  Result<lab::Note> ThrowOnWorker(WorkerContext& context, const lab::Note& request) override;
  Reply<lab::Note> Hop(Context& context, const lab::Note& request) override;
  Result<lab::Note> Work(WorkerContext& context, const lab::Note& request) override;
  Reply<lab::Note> Inflate(Context& context, const lab::Note& request) override;
  Reply<lab::Note> Forward(Context& context, const lab::Note& request) override;
  Reply<lab::Note> Mirror(Context& context, const lab::Note& request) override;
  Reply<lab::Note> CallBack(Context& context, const lab::Note& request) override;
  Result<lab::Note> ForwardBlocking(WorkerContext& context, const lab::Note& request) override;

  lab::Note enter(const Context& context, const lab::Note& request);
  lab::Note block(const Context& context, const lab::Note& request);

  Runtime& runtime_;
};

// The default settings, but with timeouts that a slow machine cannot trip, and calls that go strictly in
// turn.
Settings patient_settings();

// A runtime whose log the test can read.
struct Node {
  explicit Node(Settings settings = patient_settings(), std::shared_ptr<Registry> registry = nullptr);

  lab::LabClient lab() { return runtime.client<lab::LabClient>(); }
  lab::LabClient lab(std::string_view addresses) { return runtime.client<lab::LabClient>(addresses); }

  CapturedLog log;
  Runtime runtime;
};

// The runtime's server settings, on `port` unless they name one. A port that stays reserved after its server
// has stopped cannot go to another test's server, which would then get the calls that are meant to fail.
ServerSettings on_port(const Runtime& runtime, const Socket& port);

// A node that serves the lab from its construction on.
struct LabServer : Node {
  explicit LabServer(Settings settings = patient_settings(), std::shared_ptr<Registry> registry = nullptr);
  LabServer(const LabServer&) = delete;
  LabServer& operator=(const LabServer&) = delete;
  ~LabServer() { bench.released = true; }

  std::string address() const { return server.address().to_string(); }

  LabBench bench{runtime};
  Socket port = Socket::reserve();
  Server server{runtime, on_port(runtime, port)};
};

// The future of a call, and the callback that completes it. A second completion throws, and is logged.
class Pending {
 public:
  auto callback() const {
    return [promise = promise_](Result<lab::Note> result) { promise->set_value(std::move(result)); };
  }
  bool done() const { return future_.wait_for(Duration::zero()) == std::future_status::ready; }
  const Result<lab::Note>& get() const;

 private:
  std::shared_ptr<std::promise<Result<lab::Note>>> promise_ =
      std::make_shared<std::promise<Result<lab::Note>>>();
  std::shared_future<Result<lab::Note>> future_ = promise_->get_future();
};

// Runs a coroutine on one of the runtime's loops, and waits for it.
void run_on(Runtime& runtime, std::function<asio::awaitable<void>()> coroutine);

// Makes `count` calls one after another, and counts them by who answered, or by their error.
std::map<std::string, int> spread(const lab::LabClient& client, int count);

}  // namespace roost::test
