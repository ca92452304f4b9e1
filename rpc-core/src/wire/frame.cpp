#include "wire/frame.h"

#include <array>

#include "wire/bytes.h"

namespace roost::wire {
namespace {

using Microseconds = std::chrono::duration<std::uint64_t, std::micro>;

constexpr std::size_t kHelloSize = 8;
constexpr std::size_t kRequestPrefixSize = 10;
constexpr std::size_t kResponsePrefixSize = 3;

// Writes a header, and makes room for the first `prefix` bytes of a body of `prefix + tail` bytes.
ByteWriter begin_frame(WriteQueue& out, FrameType type, std::uint8_t flags, CallId id, std::size_t prefix,
                       std::size_t tail = 0) {
  ByteWriter writer(out.extend(kHeaderSize + prefix));
  writer.integer<std::uint8_t>(kMagic).integer<std::uint8_t>(kVersion);
  writer.integer<std::uint8_t>(type).integer<std::uint8_t>(flags);
  writer.integer<std::uint32_t>(prefix + tail).integer<std::uint64_t>(id);
  return writer;
}

void write_status(ByteWriter& writer, Code code, Execution execution, Cause cause) {
  writer.integer<std::uint8_t>(code).integer<std::uint8_t>(execution).integer<std::uint8_t>(cause);
}

std::string_view read_metadata(const Frame& frame, ByteReader& reader) {
  return frame.has(flag::kMetadata) ? reader.bytes(reader.integer<std::uint32_t>()) : std::string_view();
}

}  // namespace

std::string_view to_string(FrameType type) {
  static constexpr std::array<std::string_view, 10> kNames{"HELLO", "REQUEST", "RESPONSE", "CANCEL", "PING",
                                                           "DRAIN", "CLOSE",   "MESSAGE",  "CREDIT", "CHUNK"};
  return kNames.at(static_cast<std::size_t>(type) - 1);
}

std::optional<Hello> read_hello(const Frame& frame) {
  ByteReader reader(frame.body);
  Hello hello;
  hello.features = reader.integer<std::uint32_t>();
  hello.max_message_size = reader.integer<std::uint32_t>();
  return reader.ok() ? std::optional(hello) : std::nullopt;
}

std::optional<Request> read_request(const Frame& frame) {
  ByteReader reader(frame.body);
  Request request;
  request.timeout = clamp_wait(Microseconds(reader.integer<std::uint64_t>()));
  request.method = reader.bytes(reader.integer<std::uint16_t>());
  request.metadata = read_metadata(frame, reader);
  request.message = reader.rest();
  if (!reader.ok() || request.method.size() > kLongestMethod || request.metadata.size() > kLargestMetadata) {
    return std::nullopt;
  }
  return request;
}

std::optional<Response> read_response(const Frame& frame) {
  ByteReader reader(frame.body);
  Response response;
  response.code = static_cast<Code>(reader.integer<std::uint8_t>());
  response.execution = static_cast<Execution>(reader.integer<std::uint8_t>());
  const auto cause = static_cast<Cause>(reader.integer<std::uint8_t>());
  response.cause = cause <= Cause::overloaded ? cause : Cause::other;
  response.metadata = read_metadata(frame, reader);
  response.message = reader.rest();
  if (!reader.ok() || response.execution > Execution::ran || response.metadata.size() > kLargestMetadata) {
    return std::nullopt;
  }
  return response;
}

void write_frame(WriteQueue& out, const Frame& frame) {
  begin_frame(out, frame.type, frame.flags, frame.id, frame.body.size()).bytes(frame.body);
}

void write_hello(WriteQueue& out, const Hello& hello, bool answer) {
  begin_frame(out, FrameType::hello, answer ? flag::kAnswer : 0, 0, kHelloSize)
      .integer<std::uint32_t>(hello.features)
      .integer<std::uint32_t>(hello.max_message_size);
}

void write_request(WriteQueue& out, CallId id, Duration timeout, std::string_view method,
                   const Buffer& message) {
  // Rounded up, so that the callee never gives up before the caller does.
  begin_frame(out, FrameType::request, 0, id, kRequestPrefixSize + method.size(), message.size())
      .integer<std::uint64_t>(std::chrono::ceil<std::chrono::microseconds>(timeout).count())
      .integer<std::uint16_t>(method.size())
      .bytes(method);
  out.append(message);
}

void write_reply(WriteQueue& out, CallId id, const Buffer& message) {
  ByteWriter writer = begin_frame(out, FrameType::response, 0, id, kResponsePrefixSize, message.size());
  write_status(writer, Code::ok, Execution::ran, Cause::other);
  out.append(message);
}

void write_failure(WriteQueue& out, CallId id, const Error& error) {
  const std::string_view text = std::string_view(error.message()).substr(0, kLongestText);
  ByteWriter writer = begin_frame(out, FrameType::response, 0, id, kResponsePrefixSize + text.size());
  write_status(writer, error.code(), error.execution(), error.cause());
  writer.bytes(text);
}

}  // namespace roost::wire
