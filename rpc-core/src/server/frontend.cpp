#include "server/frontend.h"

#include <unordered_map>

#include "io/cpu.h"
#include "native/connection.h"
#include "server/dispatcher.h"

namespace roost {
namespace {

using detail::Connection;

constexpr Duration kTimeToClose = std::chrono::milliseconds(250);

std::size_t worker_count(const ServerSettings& settings) {
  return settings.workers != 0 ? settings.workers : std::max(16U, 4 * usable_cores());
}

}  // namespace

// The frontend's part on one loop.
class Frontend::Shard final : public Connection::Observer {
 public:
  Shard(EventLoop& loop, ServerShared& server)
      : loop_(loop), settings_(server.connection), dispatcher_(loop, server) {}

  void adopt(std::unique_ptr<ByteStream> stream) {
    if (drained_) return;
    auto connection = native::serve(loop_, std::move(stream), settings_, dispatcher_, *this);
    connections_.emplace(connection.get(), connection);
  }

  void drain(const Countdown& drained) {
    drained_ = drained;
    dispatcher_.drain([this] {
      handlers_done_ = true;
      report_if_drained();
    });
    for (const auto& [key, connection] : Connections(connections_)) connection->drain();
  }

  // True if there was nothing to cut off.
  bool close() {
    const bool clean = connections_.empty() && dispatcher_.idle();
    const Error reason = unavailable("the server stopped before the call had finished");
    for (const auto& [key, connection] : Connections(connections_)) connection->close(reason);
    return clean;
  }

 private:
  using Connections = std::unordered_map<Connection*, std::shared_ptr<Connection>>;

  void on_closed(Connection& connection, const Error& reason) override {
    loop_.log().debug("{}", reason.message());
    connections_.erase(&connection);
    report_if_drained();
  }

  void report_if_drained() {
    if (handlers_done_ && connections_.empty()) drained_->arrive();
  }

  EventLoop& loop_;
  const ConnectionSettings& settings_;
  Dispatcher dispatcher_;
  Connections connections_;
  std::optional<Countdown> drained_;
  bool handlers_done_ = false;
};

Frontend::Frontend(LoopGroup& loops, const ServiceTable& services, const ServerSettings& server,
                   const ConnectionSettings& connection)
    : loops_(loops),
      backlog_(static_cast<int>(server.backlog)),
      shared_{services, connection, WorkerPool(worker_count(server), server.worker_queue), {}},
      acceptor_(std::make_shared<Acceptor>(loops,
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

Result<Endpoint> Frontend::listen(const Endpoint& address) { return acceptor_->listen(address, backlog_); }

void Frontend::serve(Endpoint advertised) {
  shared_.address = std::move(advertised);
  acceptor_->start();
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
