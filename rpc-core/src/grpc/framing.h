#pragma once

#include <optional>
#include <string>

#include "base/write_queue.h"
#include "roost/base/error.h"

// gRPC's messages and statuses as HTTP/2 carries them. Nothing here does I/O.
namespace roost::grpc {

void append_message(WriteQueue& out, const Buffer& message, bool gzipped);

// The bytes that a stream has received, which are cut into messages as they are asked for.
class Inbox {
 public:
  struct Prefix {
    std::uint8_t flags;
    std::size_t size;
  };

  // Bytes that were read into its `room` are not copied.
  void append(std::string_view bytes) {
    bytes.data() == bytes_.spare().data() ? bytes_.commit(bytes.size()) : bytes_.append(bytes);
  }
  // For some or all of the next `most` bytes.
  std::span<char> room(std::size_t most);
  // That of the next message, once it has come.
  const std::optional<Prefix>& prefix();
  // Of the next message, which must have a prefix.
  bool is_whole() const { return bytes_.size() >= prefix_->size; }
  void make_room();
  // The next message, which must be whole. It is valid until the next `append` or `release`.
  std::string_view take();

  // What follows the prefix, if one has been read, and otherwise all.
  std::string_view unread() const { return bytes_.view(); }
  bool empty() const { return !prefix_ && bytes_.empty(); }
  std::size_t weight() const { return bytes_.weight(); }
  void release() { bytes_.trim(); }

 private:
  Buffer bytes_;
  std::optional<Prefix> prefix_;
};

// For "grpc-message". It is cut between characters, so that the trailers stay within stock clients' limit.
std::string encode_text(std::string_view text);
// What is not a valid escape stays as it is.
std::string decode_text(std::string_view encoded);

// What gRPC makes of an answer that has no status of its own.
Code code_for_http_status(unsigned status);
Code code_for_reset(std::uint32_t http2_error);

}  // namespace roost::grpc
