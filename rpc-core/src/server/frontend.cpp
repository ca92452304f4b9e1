#include "server/frontend.h"

#include <unordered_map>

#include "server/dispatcher.h"
#include "server/opening.h"

namespace roost {
namespace {

using detail::Connection;

constexpr Duration kTimeToClose = std::chrono::milliseconds(250);

}  // namespace

// The frontend's part on one loop.
class Frontend::Shard final : public Connection::Observer {
 public:
  Shard(EventLoop& loop, ServerShared& server) : loop_(loop), server_(server), dispatcher_(loop, server) {}

  void adopt(std::unique_ptr<ByteStream> stream) {
    if (drained_) return;
    Hookup hookup{loop_,
                  server_.connection,
                  dispatcher_,
                  *this,
                  std::move(stream),
                  Side::acceptor,
                  loop_.now() + server_.connection.connect_timeout,
                  &server_.memory};
    const auto opening = std::make_shared<Opening>(std::move(hookup), server_.transports,
                                                   std::bind_front(&Shard::on_opened, this));
    openings_.emplace(opening.get(), opening);
    opening->start();
  }

  void attach(const Attach& attach) {
    attach_ = attach;
    attach_(loop_, &dispatcher_);
  }

  void drain(const Countdown& drained) {
    drained_ = drained;
    dispatcher_.refuse_new_calls();
    for (const auto& [key, opening] : std::exchange(openings_, {})) opening->drop();
    if (connections_.empty()) return finish();
    for (const auto& [key, connection] : Connections(connections_)) connection->drain();
  }

  // True if there was nothing to cut off.
  bool close() {
    const bool clean = connections_.empty() && dispatcher_.idle();
    const Error reason = unavailable("the server stopped before the call had finished");
    for (const auto& [key, connection] : Connections(connections_)) connection->close(reason);
    dispatcher_.cancel_all(reason.with_execution(Execution::may_have_run));
    return clean;
  }

 private:
  using Connections = std::unordered_map<Connection*, std::shared_ptr<Connection>>;

  void on_opened(Opening& opening, Opener opener, Hookup hookup) {
    openings_.erase(&opening);
    if (opener == nullptr) return;
    const auto connection = opener(std::move(hookup));
    connections_.emplace(connection.get(), connection);
  }

  void on_closed(Connection& connection, const Error& reason) override {
    loop_.log().debug("{}", reason.message());
    connections_.erase(&connection);
    if (drained_ && connections_.empty()) finish();
  }

  void finish() {
    dispatcher_.finish([this] {
      if (attach_) attach_(loop_, nullptr);
      Countdown(*drained_).arrive();  // A copy, since the shard may go at once.
    });
  }

  EventLoop& loop_;
  ServerShared& server_;
  Dispatcher dispatcher_;
  std::unordered_map<Opening*, std::shared_ptr<Opening>> openings_;
  Connections connections_;
  std::optional<Countdown> drained_;
  Attach attach_;
};

Frontend::Frontend(LoopGroup& loops, const ServiceTable& services, const ServerSettings& server,
                   const ConnectionSettings& connection, const Transports& transports)
    : loops_(loops),
      shared_{services, server, connection, transports},
      acceptor_(std::make_shared<Acceptor>(loops, connection.socket,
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
  // The acceptor's loop goes first, so whatever it has handed out is ahead of these on the others.
  for (std::size_t index = 0; index < loops_.size(); ++index) loops_[index].run_and_wait([] {});
}

Result<Endpoint> Frontend::listen(const Endpoint& address) {
  return acceptor_->listen(address, static_cast<int>(shared_.settings.backlog));
}

void Frontend::serve(Endpoint advertised) {
  shared_.address = std::move(advertised);
  acceptor_->start();
}

void Frontend::serve_callbacks(const Attach& attach) {
  for (std::size_t index = 0; index < shards_.size(); ++index) {
    loops_[index].run_and_wait([&] { shards_[index]->attach(attach); });
  }
}

Status Frontend::drain(Duration timeout) {
  if (std::exchange(draining_, true)) return {};
  acceptor_->close();
  on_each_shard([drained = drained_](Shard& shard) { shard.drain(drained); });
  if (drained_.wait_for(timeout)) return {};
  const Countdown clean(shards_.size());
  on_each_shard([clean](Shard& shard) {
    if (shard.close()) clean.arrive();
  });
  if (clean.wait_for(kTimeToClose)) return {};
  return deadline_exceeded(
      fmt::format("calls or callers were still there after {}, and were cut off", format_duration(timeout)));
}

void Frontend::on_each_shard(const std::function<void(Shard&)>& task) {
  for (std::size_t index = 0; index < shards_.size(); ++index) {
    loops_[index].post([task, &shard = *shards_[index]] { task(shard); });
  }
}

}  // namespace roost
