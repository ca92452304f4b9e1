#pragma once

#include <list>
#include <unordered_map>

#include "wire/frame.h"

namespace roost::wire {

// A frame of a call, before it is laid out. The references need only last until it has been added.
struct Parcel {
  FrameType type{};
  std::uint8_t flags = 0;
  CallId id = 0;
  Head head;
  const Buffer* message = nullptr;
  const detail::Extras* extras = nullptr;

  std::size_t payload_size() const {
    return detail::payload_size(message != nullptr ? message->size() : 0, extras);
  }
};

// Orders what a connection sends. Small frames are ready at once. A large one waits in a backlog and becomes
// ready a chunk at a time, so that others pass it; only later frames of its own call stay behind it.
class Outbox {
 public:
  // With its header and the start of the next frame, a chunk fills a receiver's buffer of 256 KiB.
  static constexpr std::size_t kChunkSize = (std::size_t{252} << 10) - kHeaderSize;

  explicit Outbox(WriteQueue& ready) : ready_(ready) {}

  void allow_chunks(bool allowed) { chunks_allowed_ = allowed; }
  bool is_large(std::size_t payload_size) const { return chunks_allowed_ && payload_size > kChunkSize; }

  // Returns the size of its body.
  std::size_t add(const Parcel& parcel);
  // Makes the next chunk ready. There must be a backlog.
  void advance();
  // Forgets a call's backlog. The peer must then be sent CANCEL, in case it holds part of a frame.
  void drop(CallId id);
  void clear();

  WriteQueue& ready() { return ready_; }
  bool has_backlog() const { return !backlog_.empty(); }
  bool in_backlog(CallId id) const { return has_backlog() && backlog_counts_.contains(id); }
  std::size_t unsent() const { return ready_.size() + backlog_bytes_; }

 private:
  struct Waiting {
    FrameType type;
    std::uint8_t flags;
    CallId id;
    Attachment body;  // What is left of it.
  };

  WriteQueue& ready_;
  std::list<Waiting> backlog_;
  std::unordered_map<CallId, std::size_t> backlog_counts_;
  std::size_t backlog_bytes_ = 0;
  bool chunks_allowed_ = false;
};

}  // namespace roost::wire
