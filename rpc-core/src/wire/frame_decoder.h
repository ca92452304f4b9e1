#pragma once

#include <optional>
#include <span>
#include <string>

#include "wire/frame.h"

namespace roost::wire {

// Cuts a byte stream into frames. A header is checked before any room is made for its body.
class FrameDecoder {
 public:
  // Until `allow`, only the small frames of a handshake are accepted.
  void allow(std::uint32_t features, std::size_t max_message_size);

  // Room for the next read. It ends the life of the frames that `next` has returned.
  std::span<char> prepare();
  void commit(std::size_t count) { buffer_.commit(count); }

  // The next whole frame. Empty if more bytes are needed, or after a violation.
  std::optional<Frame> next();

  // Why the stream cannot be read on. Empty while all is well.
  const std::string& violation() const { return violation_; }

  // Gives the buffer back unless it holds part of a frame, so that an idle connection has none.
  void release() {
    if (buffer_.empty()) buffer_ = Buffer();
  }

 private:
  bool accepts(const Frame& frame, std::size_t body_size);

  Buffer buffer_;
  std::size_t awaited_size_ = 0;  // Of the incomplete frame at the front, once its header is checked.
  std::size_t largest_body_ = kLongestText;
  std::uint32_t features_ = 0;
  std::string violation_;
};

}  // namespace roost::wire
