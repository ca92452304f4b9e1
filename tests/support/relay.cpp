#include "support/relay.h"

#include <poll.h>

#include <vector>

namespace roost::test {

Relay::~Relay() {
  stopping_ = true;
  thread_.join();
}

void Relay::black_hole() {
  const std::scoped_lock lock(mutex_);
  swallowing_ = true;
}

void Relay::heal() {
  const std::scoped_lock lock(mutex_);
  dropping_all_ = true;
}

void Relay::forget_connections() {
  const std::scoped_lock lock(mutex_);
  for (Pair& pair : pairs_) pair.forgotten = true;
}

void Relay::keep_alive_with(const std::string& ping) {
  const std::scoped_lock lock(mutex_);
  for (Pair& pair : pairs_) {
    pair.forgotten = true;
    pair.ping = ping;
  }
}

void Relay::lose_reply_to(std::string text) {
  const std::scoped_lock lock(mutex_);
  trigger_ = std::move(text);
}

void Relay::alter_reply_to(std::string text, std::size_t offset, std::string bytes) {
  const std::scoped_lock lock(mutex_);
  trigger_ = std::move(text);
  alteration_.emplace(offset, std::move(bytes));
}

void Relay::run() {
  while (!stopping_) {
    std::vector<pollfd> watched{{listener_.descriptor(), POLLIN, 0}};
    for (const Pair& pair : pairs_) {
      watched.push_back({pair.near.descriptor(), POLLIN, 0});
      watched.push_back({pair.far.descriptor(), POLLIN, 0});
    }
    std::this_thread::sleep_for(pause_.load());
    poll(watched.data(), watched.size(), 5);

    const std::scoped_lock lock(mutex_);
    const bool drop = std::exchange(dropping_all_, false);
    auto event = watched.begin();
    pairs_.remove_if([&](Pair& pair) {
      const bool near_ready = (++event)->revents != 0;
      const bool far_ready = (++event)->revents != 0;
      ping_if_due(pair);
      return (drop && pair.ping.empty()) || (near_ready && !forward(pair, true)) ||
             (far_ready && !forward(pair, false));
    });
    if (drop) swallowing_ = false;
    if (watched.front().revents != 0) admit();
  }
}

void Relay::admit() {
  Pair pair{listener_.accept(), swallowing_ ? Socket() : Socket::connect(target_)};
  ++connections_made_;
  if (swallowing_ || pair.far.valid()) pairs_.push_back(std::move(pair));
}

void Relay::ping_if_due(Pair& pair) {
  if (pair.ping.empty() || Clock::now() < pair.next_ping) return;
  pair.next_ping = Clock::now() + std::chrono::milliseconds(100);
  pair.far.send(pair.ping);
}

bool Relay::forward(Pair& pair, bool from_near) {
  Socket& from = from_near ? pair.near : pair.far;
  std::string bytes = from.receive(std::size_t{16} << 10);
  bytes_passed_ += bytes.size();
  if (swallowing_ || pair.forgotten) {
    if (bytes.empty()) from.close();  // Not even the closing gets through.
    return true;
  }
  if (pair.doomed && !from_near && alteration_) {
    bytes.replace(alteration_->first, alteration_->second.size(), alteration_->second);
    alteration_.reset();
    pair.doomed = false;
  }
  if (pair.doomed && !from_near) {
    ++replies_lost_;
    return false;
  }
  if (from_near && !trigger_.empty() && bytes.find(trigger_) != std::string::npos) {
    pair.doomed = true;
    trigger_.clear();
  }
  return !bytes.empty() && (from_near ? pair.far : pair.near).send(bytes);
}

}  // namespace roost::test
