#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "roost/base/time.h"
#include "roost/discovery/provider.h"

namespace roost {

// A whole, immutable listing, or why there is none. Null while the registry has yet to answer.
using Snapshot = std::shared_ptr<const Result<Listing>>;

// Ends a subscription when its last copy goes.
using Subscription = std::shared_ptr<void>;

// The latest listing of one interface. Thread-safe; hold it in a shared_ptr.
class Feed : public std::enable_shared_from_this<Feed> {
 public:
  // `source` says where listings come from, for error messages: "in zk://10.0.0.1:2181".
  explicit Feed(std::string source) : source_(std::move(source)) {}

  // A feed that never changes.
  static std::shared_ptr<Feed> fixed(std::string source, Result<Listing> listing);

  // An error never replaces a listing that has providers, and a listing that equals the last is no change.
  void publish(Result<Listing> listing);

  Snapshot latest() const;
  // Like `latest`, but waits up to `timeout` for the first snapshot.
  Snapshot await(Duration timeout) const;
  // Rises with each change, and costs one load.
  std::uint64_t version() const { return version_.load(std::memory_order_acquire); }
  const std::string& source() const { return source_; }

  // `on_change` runs on the publisher's thread and under the feed's lock, so it may only hand the news
  // to another thread. It never runs after the subscription has ended.
  [[nodiscard]] Subscription subscribe(std::function<void()> on_change);

 private:
  const std::string source_;
  mutable std::mutex mutex_;
  mutable std::condition_variable published_;
  Snapshot latest_;
  std::atomic<std::uint64_t> version_ = 0;
  std::list<std::function<void()>> subscribers_;
};

}  // namespace roost
