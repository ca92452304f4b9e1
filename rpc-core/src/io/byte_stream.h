#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "roost/base/attachment.h"
#include "roost/base/endpoint.h"
#include "roost/base/time.h"

namespace roost {

// A connected stream on one loop. It tells when it is ready instead of holding a buffer while it waits,
// so an idle connection needs none.
class ByteStream {
 public:
  class Waiter {
   public:
    virtual ~Waiter() = default;
    virtual void on_readable() = 0;
    virtual void on_writable() = 0;
  };

  // No bytes, no error and no end means "not now".
  struct Transfer {
    std::size_t bytes = 0;
    std::string error{};
    bool end = false;

    bool over() const { return end || !error.empty(); }
  };

  static constexpr std::size_t kMostParts = 64;

  virtual ~ByteStream() = default;

  // None waits for the peer.
  virtual Transfer read_some(std::span<char> room) = 0;
  virtual Transfer write_some(std::span<const std::string_view> parts) = 0;
  virtual Transfer write_file(const Attachment::Part& region) = 0;

  // Each calls the waiter once, later, and keeps it alive until then. After `close`, it may not call it.
  virtual void wait_readable(std::shared_ptr<Waiter> waiter) = 0;
  virtual void wait_writable(std::shared_ptr<Waiter> waiter) = 0;

  // Tells the peer that nothing more will come. Reading goes on.
  virtual void finish_writing() = 0;
  virtual void close() = 0;
  // At least how long ago the latest input reached this host.
  virtual Duration input_age() = 0;
  // Has the system fail the stream if its peer's host stays silent for `after`, and then for `timeout`.
  virtual void watch_for_death(Duration after, Duration timeout) = 0;

  virtual const Endpoint& remote() const = 0;
  virtual bool encrypted() const { return false; }
  // The names in the peer's certificate, if it has shown one.
  virtual std::vector<std::string> identity() const { return {}; }
};

}  // namespace roost
