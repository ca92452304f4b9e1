#include "server/frontend.h"

#include <unordered_map>

#include "roost/discovery/provider.h"
#include "server/dispatcher.h"
#include "server/opening.h"

namespace roost {
namespace {

using detail::Connection;

constexpr Duration kTimeToClose = std::chrono::milliseconds(250);

}  // namespace

// What the shards share during a drain. A shard that is held up may come to it after the drain has given up.
struct Frontend::Drain {
  Drain(std::size_t shards, Duration longest, Countdown all_finished)
      : timeout(longest), settled(shards), finished(std::move(all_finished)) {}

  const Duration timeout;
  const Countdown settled;  // By finishing, or by being cut off.
  const Countdown finished;
  std::mutex mutex;
  DrainReport report;
};

// The frontend's part on one loop.
class Frontend::Shard final : public Connection::Observer {
 public:
  Shard(EventLoop& loop, ServerShared& server) : loop_(loop), server_(server), dispatcher_(loop, server) {}

  void adopt(std::unique_ptr<ByteStream> stream) {
    if (drain_) return;
    Hookup hookup{loop_,
                  server_.connection,
                  dispatcher_,
                  *this,
                  std::move(stream),
                  Side::acceptor,
                  loop_.now() + server_.connection.connect_timeout,
                  &server_.memory,
                  &server_.arriving};
    const auto opening = std::make_shared<Opening>(std::move(hookup), server_.transports,
                                                   std::bind_front(&Shard::on_opened, this));
    openings_.emplace(opening.get(), opening);
    opening->start();
  }

  void attach(const Attach& attach) {
    attach_ = attach;
    attach_(loop_, &dispatcher_);
  }

  void drain(const std::shared_ptr<Drain>& drain) {
    drain_ = drain;

    loop_.count_waiting(1);
    deadline_.start(loop_.timers(), loop_.now() + drain_->timeout);
    dispatcher_.refuse_new_calls();
    for (const auto& [key, opening] : std::exchange(openings_, {})) opening->drop();
    if (connections_.empty()) return finish();
    for (const auto& [key, connection] : Connections(connections_)) connection->drain();
  }

 private:
  using Connections = std::unordered_map<Connection*, std::shared_ptr<Connection>>;

  void on_opened(Opening& opening, Opener opener, Hookup hookup) {
    openings_.erase(&opening);
    if (opener == nullptr) return;
    hookup.instance = server_.instance;
    const auto connection = opener(std::move(hookup));
    connections_.emplace(connection.get(), connection);
    ++server_.connections;
  }

  void on_closed(Connection& connection, const Error& reason) override {
    loop_.log().debug("{}", reason.message());
    server_.connections -= connections_.erase(&connection);
    if (drain_ && connections_.empty()) finish();
  }

  void cut_off() {
    {
      const std::scoped_lock lock(drain_->mutex);
      drain_->report.clean = drain_->report.clean && connections_.empty() && dispatcher_.calls() == 0;
      drain_->report.calls_cut += dispatcher_.calls();
      for (const auto& [key, connection] : connections_) {
        if (connection->drain_pending()) {
          drain_->report.unconfirmed.push_back(connection->remote_address().to_string());
        }
      }
    }
    const Error reason = unavailable("the server stopped before the call had finished");
    for (const auto& [key, connection] : Connections(connections_)) connection->close(reason);
    dispatcher_.cancel_all(reason.with_execution(Execution::may_have_run));
    settle();
  }

  void settle() {
    deadline_.cancel();
    if (std::exchange(settled_, true)) return;
    loop_.count_waiting(-1);
    drain_->settled.arrive();
  }

  void finish() {
    dispatcher_.finish([this] {
      if (attach_) attach_(loop_, nullptr);
      settle();
      Countdown(drain_->finished).arrive();  // A copy, since the shard may go at once.
    });
  }

  EventLoop& loop_;
  ServerShared& server_;
  Dispatcher dispatcher_;
  std::unordered_map<Opening*, std::shared_ptr<Opening>> openings_;
  Connections connections_;
  std::shared_ptr<Drain> drain_;
  Timer deadline_{[this] { cut_off(); }};
  bool settled_ = false;
  Attach attach_;
};

Frontend::Frontend(LoopGroup& loops, const ServiceTable& services, const ServerSettings& server,
                   const ConnectionSettings& connection, const Transports& transports)
    : loops_(loops),
      shared_{services, server, connection, transports},
      listener_(
          transports.network->make_listener(loops, connection.socket,
                                            [this](EventLoop& loop, std::unique_ptr<ByteStream> stream) {
                                              shards_[loop.index()]->adopt(std::move(stream));
                                            })),
      drained_(loops.size()) {
  for (std::size_t index = 0; index < loops.size(); ++index) {
    shards_.push_back(std::make_unique<Shard>(loops[index], shared_));
  }
}

Frontend::~Frontend() {
  static_cast<void>(drain(Duration::zero()));
  drained_.wait();
  // The listener's loop goes first, so whatever it has handed out is ahead of these on the others.
  for (std::size_t index = 0; index < loops_.size(); ++index) loops_[index].run_and_wait([] {});
}

Result<Endpoint> Frontend::listen(const Endpoint& address) {
  return listener_->listen(address, static_cast<int>(shared_.settings.backlog));
}

void Frontend::serve(Endpoint advertised, std::string_view instance) {
  shared_.instance = instance_mark(instance);
  shared_.address = std::move(advertised);
  listener_->start();
}

void Frontend::serve_callbacks(const Attach& attach) {
  for (std::size_t index = 0; index < shards_.size(); ++index) {
    loops_[index].run_and_wait([&] { shards_[index]->attach(attach); });
  }
}

Frontend::DrainReport Frontend::drain(Duration timeout) {
  if (std::exchange(draining_, true)) return {};
  listener_->close();
  const auto drain = std::make_shared<Drain>(shards_.size(), timeout, drained_);
  for (std::size_t index = 0; index < shards_.size(); ++index) {
    loops_[index].post([drain, &shard = *shards_[index]] { shard.drain(drain); });
  }
  const bool settled = drain->settled.wait_for(timeout + kTimeToClose);
  const std::scoped_lock lock(drain->mutex);
  drain->report.clean = drain->report.clean && settled;
  return drain->report;
}

}  // namespace roost
