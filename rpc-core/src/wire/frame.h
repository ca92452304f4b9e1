#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/write_queue.h"
#include "roost/base/result.h"
#include "roost/base/time.h"

// The frames of the native protocol, as docs/protocol.md lays them out. Nothing here does I/O.
namespace roost::wire {

using CallId = std::uint64_t;

inline constexpr std::uint8_t kMagic = 0x1e;
inline constexpr std::uint8_t kVersion = 1;
inline constexpr std::size_t kHeaderSize = 16;
inline constexpr std::size_t kLongestMethod = 1024;
inline constexpr std::size_t kLongestText = 4096;
inline constexpr std::size_t kLargestMetadata = std::size_t{16} << 10;
// The most that a frame's body holds besides a message.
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
}  // namespace flag

// What a connection may carry beyond unary calls, if both hellos offer it.
namespace feature {
inline constexpr std::uint32_t kOneway = 0x01;
inline constexpr std::uint32_t kStreams = 0x02;
inline constexpr std::uint32_t kChunks = 0x04;
inline constexpr std::uint32_t kReverseCalls = 0x08;
}  // namespace feature

// `body` points into the decoder's buffer, as do the views in the structures below.
struct Frame {
  FrameType type{};
  std::uint8_t flags = 0;
  CallId id = 0;
  std::string_view body;

  bool has(std::uint8_t bit) const { return (flags & bit) != 0; }
};

struct Hello {
  std::uint32_t features = 0;
  std::uint32_t max_message_size = 0;
};

struct Request {
  Duration timeout{};
  std::string_view method;
  std::string_view metadata;
  std::string_view message;
};

struct Response {
  Code code = Code::ok;
  Execution execution = Execution::ran;
  Cause cause = Cause::other;
  std::string_view metadata;
  std::string_view message;  // The reply if `code` is ok, and otherwise the error's text.
};

std::string_view to_string(FrameType type);

// Each is empty if the body is malformed.
std::optional<Hello> read_hello(const Frame& frame);
std::optional<Request> read_request(const Frame& frame);
std::optional<Response> read_response(const Frame& frame);

// Writes any frame, with its body as given.
void write_frame(WriteQueue& out, const Frame& frame);
void write_hello(WriteQueue& out, const Hello& hello, bool answer);
void write_request(WriteQueue& out, CallId id, Duration timeout, std::string_view method,
                   const Buffer& message);
void write_reply(WriteQueue& out, CallId id, const Buffer& message);
// Cuts the error's text to kLongestText.
void write_failure(WriteQueue& out, CallId id, const Error& error);

}  // namespace roost::wire
