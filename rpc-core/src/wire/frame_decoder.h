#pragma once

#include <optional>
#include <span>
#include <string>

#include "wire/frame.h"

namespace roost::wire {

// Cuts a byte stream into frames, and joins those that came in chunks. A header is checked before any room is
// made for its body.
class FrameDecoder {
 public:
  // Until `allow`, only the small frames of a handshake are accepted.
  void allow(std::uint32_t features, std::size_t max_message_size);

  // Room for the next read. It ends the life of the frame that `next` has returned.
  std::span<char> prepare();
  void commit(std::size_t count) { buffer_.commit(count); }

  // The next whole frame, which ends the life of the last. Null if more bytes are needed, or after a
  // violation.
  const Frame* next();

  // Why the stream cannot be read on. Empty while all is well.
  const std::string& violation() const { return violation_; }

  // Keeps little more memory than an unfinished frame needs, so that an idle connection has none.
  void release();

  // The memory of frames that `next` has yet to return.
  std::size_t unfinished() const { return buffer_.weight() + (joining_ ? joined_.size() : 0); }
  // Whether a frame is arriving in chunks.
  bool joining() const { return joining_.has_value(); }

 private:
  bool cut(Frame& frame);
  bool join(Frame& frame);
  bool follows_the_rules(const Frame& frame, std::size_t body_size);
  bool accepts(const Frame& frame, std::size_t body_size);

  Buffer buffer_;
  Frame frame_;
  std::size_t awaited_size_ = 0;  // Of the incomplete frame at the front, once its header is checked.
  std::size_t largest_body_ = kLongestText;
  std::uint32_t features_ = 0;
  std::string violation_;

  std::optional<Frame> joining_;  // The first chunk. A sender has only one such frame under way.
  Attachment joined_;
};

}  // namespace roost::wire
