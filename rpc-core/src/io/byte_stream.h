#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <system_error>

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
    std::error_code error;
    bool end = false;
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
  virtual const Endpoint& remote() const = 0;
};

}  // namespace roost
