#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "roost/base/time.h"
#include "support/sockets.h"

namespace roost::test {

// Passes loopback connections on to a target, and breaks them in the ways that networks do.
class Relay {
 public:
  explicit Relay(Endpoint target) : target_(std::move(target)), thread_([this] { run(); }) {}
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  std::string address() const { return listener_.address(); }
  std::size_t connections_made() const { return connections_made_; }
  std::size_t connections_open() {
    const std::scoped_lock lock(mutex_);
    return pairs_.size();
  }

  // Swallows all traffic, on old connections and new, without closing any.
  void black_hole();
  // Drops the connections that the black hole has damaged, and passes traffic again.
  void heal();
  // Swallows the traffic of the connections that are open now, as a firewall that has lost its state does.
  void forget_connections();
  // Sends `ping` to the target over and over on the connections that are open now. Healing leaves them open.
  void keep_alive_with(const std::string& ping);
  // Passes at most 16 KiB each way at a time, with this pause in between.
  void throttle(std::chrono::microseconds pause) { pause_ = pause; }
  std::size_t bytes_passed() const { return bytes_passed_; }
  // Delivers the next request that holds `text`, and drops its connection when the answer comes.
  void lose_reply_to(std::string text);
  // Passes the next request that holds `text`, and puts `bytes` into its answer at that offset.
  void alter_reply_to(std::string text, std::size_t offset, std::string bytes);
  std::size_t replies_lost() const { return replies_lost_; }

 private:
  struct Pair {
    Socket near;
    Socket far;
    bool doomed = false;
    bool forgotten = false;
    std::string ping{};
    TimePoint next_ping{};
  };

  void run();
  void admit();
  static void ping_if_due(Pair& pair);
  bool forward(Pair& pair, bool from_near);

  Endpoint target_;
  Socket listener_ = Socket::listen();
  std::mutex mutex_;
  std::list<Pair> pairs_;
  bool swallowing_ = false;
  bool dropping_all_ = false;
  std::string trigger_;
  std::optional<std::pair<std::size_t, std::string>> alteration_;
  std::atomic<std::size_t> connections_made_ = 0;
  std::atomic<std::size_t> replies_lost_ = 0;
  std::atomic<std::size_t> bytes_passed_ = 0;
  std::atomic<std::chrono::microseconds> pause_{};
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace roost::test
