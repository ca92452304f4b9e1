#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "roost/base/attachment.h"
#include "roost/base/buffer.h"

namespace roost {

// Bytes waiting to be sent. Small writes are packed together and large ones are shared, not copied.
// An empty queue holds no buffer.
class WriteQueue {
 public:
  // How much room its first part has. A queue that may hold one small message needs little.
  enum class Start : std::uint16_t { small = 256, large = 16 << 10 };

  explicit WriteQueue(Start start = Start::large) : start_(start) {}

  // Adds `count` contiguous bytes, which the caller must fill at once.
  char* extend(std::size_t count) {
    if (parts_.empty() || parts_.back().own.spare().size() < count) add_part(count);
    Buffer& last = parts_.back().own;
    char* start = last.spare().data();
    last.commit(count);
    queued_ += count;
    return start;
  }
  void append(std::string_view bytes);
  void append(const Buffer& bytes);
  void append(const Attachment& bytes);

  // Fills `views` with the oldest bytes, up to any file region, and returns the part of it that is used.
  std::span<const std::string_view> peek(std::span<std::string_view> views) const;
  // The file region that is next, if one is. The queue must not be empty.
  const Attachment::Part* next_file() const {
    return parts_.front().shared.is_file() ? &parts_.front().shared : nullptr;
  }
  void consume(std::size_t count);
  // Appends the oldest bytes, which must be in memory, to `other`, and consumes them.
  void move_to(WriteQueue& other, std::size_t count);

  std::size_t size() const { return queued_ - consumed_; }
  bool empty() const { return queued_ == consumed_; }

  // Positions in the stream of all bytes ever queued.
  std::uint64_t queued() const { return queued_; }
  std::uint64_t consumed() const { return consumed_; }

 private:
  // One of the two is empty.
  struct Part {
    Buffer own;
    Attachment::Part shared;

    std::size_t size() const { return own.size() + shared.size; }
  };

  void add_part(std::size_t room);

  Start start_;
  std::vector<Part> parts_;
  std::uint64_t queued_ = 0;
  std::uint64_t consumed_ = 0;
};

}  // namespace roost
