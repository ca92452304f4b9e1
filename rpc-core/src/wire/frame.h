#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/write_queue.h"
#include "roost/base/metadata.h"
#include "roost/base/time.h"

// The frames of the native protocol, as docs/protocol.md lays them out. Nothing here does I/O.
namespace roost::wire {

using CallId = std::uint64_t;

inline constexpr std::uint8_t kMagic = 0x1e;
inline constexpr std::uint8_t kVersion = 1;
inline constexpr std::size_t kHeaderSize = 16;
inline constexpr std::size_t kLongestText = 4096;
// The most that a body holds besides a message and an attachment. Every chunk but the last holds at least
// this.
inline constexpr std::size_t kLargestEnvelope = std::size_t{32} << 10;

enum class FrameType : std::uint8_t {
  hello = 1,
  request = 2,
  response = 3,
  cancel = 4,
  ping = 5,
  drain = 6,
  close = 7,
  message = 8,
  credit = 9,
  chunk = 10,
};

namespace flag {
inline constexpr std::uint8_t kAnswer = 0x01;
inline constexpr std::uint8_t kMetadata = 0x02;
inline constexpr std::uint8_t kOneway = 0x04;
inline constexpr std::uint8_t kStream = 0x08;
inline constexpr std::uint8_t kEnd = 0x10;
inline constexpr std::uint8_t kMore = 0x20;
inline constexpr std::uint8_t kGzip = 0x40;
inline constexpr std::uint8_t kAttachment = 0x80;
}  // namespace flag

// What a connection may carry beyond unary calls, if both hellos offer it.
namespace feature {
inline constexpr std::uint32_t kOneway = 0x01;
inline constexpr std::uint32_t kStreams = 0x02;
inline constexpr std::uint32_t kChunks = 0x04;
inline constexpr std::uint32_t kReverseCalls = 0x08;
inline constexpr std::uint32_t kGzip = 0x10;
inline constexpr std::uint32_t kAll = 0x1f;
}  // namespace feature

// `body` points into the decoder's buffer, as do the views in the structures below.
struct Frame {
  FrameType type{};
  std::uint8_t flags = 0;
  CallId id = 0;
  std::string_view body;
  // All of a body that came in chunks. Then `body` is only the first, which holds the envelope.
  const Attachment* whole = nullptr;

  bool has(std::uint8_t bit) const { return (flags & bit) != 0; }
};

struct Hello {
  std::uint32_t features = 0;
  std::uint32_t max_message_size = 0;
  std::uint64_t instance = 0;  // A server's mark.
};

struct Request {
  Duration timeout{};
  Span span;
  std::string_view method;
  std::string_view rest;
};

struct Response {
  Code code = Code::ok;
  Execution execution = Execution::ran;
  Cause cause = Cause::other;
  std::string_view rest;
};

// What lies between a frame's fixed fields and its message.
struct Sections {
  Metadata metadata;
  std::size_t attachment_size = 0;
  std::string_view rest;
};

// The fixed fields of a REQUEST or a RESPONSE.
class Head {
 public:
  static Head request(Duration timeout, const Span& span, std::string_view method);
  static Head response(Code code = Code::ok, Execution execution = Execution::ran,
                       Cause cause = Cause::other);

  // A request's method follows these bytes.
  std::string_view fields() const { return {bytes_.data(), size_}; }
  std::string_view method() const { return method_; }

 private:
  std::array<char, 35> bytes_{};
  std::size_t size_ = 0;
  std::string_view method_;
};

std::string_view to_string(FrameType type);

// Each is empty if the body is malformed.
std::optional<Hello> read_hello(const Frame& frame);
std::optional<Request> read_request(const Frame& frame);
std::optional<Response> read_response(const Frame& frame);
std::optional<Sections> read_sections(const Frame& frame, std::string_view rest);
std::optional<std::uint32_t> read_credit(const Frame& frame);

std::string hello_body(const Hello& hello);
std::string credit_body(std::uint32_t bytes);
// Adds the flags of the sections that it writes. The metadata must have been checked.
std::string sections_for(const detail::Extras& extras, std::uint8_t& flags);

// Writes the header of a body of `size` bytes, and returns room for the first `now` of them.
char* write_header(WriteQueue& out, FrameType type, std::uint8_t flags, CallId id, std::size_t size,
                   std::size_t now = 0);
void write_frame(WriteQueue& out, const Frame& frame);

}  // namespace roost::wire
