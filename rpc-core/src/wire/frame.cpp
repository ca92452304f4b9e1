#include "wire/frame.h"

#include "wire/bytes.h"

namespace roost::wire {
namespace {

using Microseconds = std::chrono::duration<std::uint64_t, std::micro>;

template <class Integer>
void append_integer(std::string& out, auto value) {
  out.resize(out.size() + sizeof(Integer));
  ByteWriter(&out[out.size() - sizeof(Integer)]).integer<Integer>(value);
}

bool read_metadata(std::string_view section, Metadata& metadata) {
  ByteReader reader(section);
  while (reader.ok() && !reader.rest().empty()) {
    const std::string_view key = reader.bytes(reader.integer<std::uint16_t>());
    metadata.add(key, std::string(reader.bytes(reader.integer<std::uint16_t>())));
  }
  return reader.ok() && metadata.check().ok();
}

}  // namespace

// Rounded up, so that the callee never gives up before the caller does.
Head Head::request(Duration timeout, const Span& span, std::string_view method) {
  Head head;
  ByteWriter(head.bytes_.data())
      .integer<std::uint64_t>(std::chrono::ceil<std::chrono::microseconds>(timeout).count())
      .integer<std::uint64_t>(span.trace.high)
      .integer<std::uint64_t>(span.trace.low)
      .integer<std::uint64_t>(span.id)
      .integer<std::uint8_t>(span.flags)
      .integer<std::uint16_t>(method.size());
  head.size_ = head.bytes_.size();
  head.method_ = method;
  return head;
}

Head Head::response(Code code, Execution execution, Cause cause) {
  Head head;
  ByteWriter(head.bytes_.data())
      .integer<std::uint8_t>(code)
      .integer<std::uint8_t>(execution)
      .integer<std::uint8_t>(cause);
  head.size_ = 3;
  return head;
}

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
  if (frame.body.size() >= 16) hello.instance = reader.integer<std::uint64_t>();
  return reader.ok() ? std::optional(hello) : std::nullopt;
}

std::optional<Request> read_request(const Frame& frame) {
  ByteReader reader(frame.body);
  Request request;
  request.timeout = clamp_wait(Microseconds(reader.integer<std::uint64_t>()));
  request.span.trace = {reader.integer<std::uint64_t>(), reader.integer<std::uint64_t>()};
  request.span.id = reader.integer<std::uint64_t>();
  request.span.flags = reader.integer<std::uint8_t>() & Span::kKnownFlags;
  request.method = reader.bytes(reader.integer<std::uint16_t>());
  request.rest = reader.rest();
  return reader.ok() ? std::optional(request) : std::nullopt;
}

std::optional<Response> read_response(const Frame& frame) {
  ByteReader reader(frame.body);
  Response response;
  response.code = static_cast<Code>(reader.integer<std::uint8_t>());
  response.execution = static_cast<Execution>(reader.integer<std::uint8_t>());
  const auto cause = static_cast<Cause>(reader.integer<std::uint8_t>());
  response.cause = cause <= Cause::overloaded ? cause : Cause::other;
  response.rest = reader.rest();
  return reader.ok() && response.execution <= Execution::ran ? std::optional(response) : std::nullopt;
}

std::optional<Sections> read_sections(const Frame& frame, std::string_view rest) {
  ByteReader reader(rest);
  Sections sections;
  if (frame.has(flag::kMetadata)) {
    const std::string_view section = reader.bytes(reader.integer<std::uint32_t>());
    if (section.size() > Metadata::kLargest || !read_metadata(section, sections.metadata)) {
      return std::nullopt;
    }
  }
  if (frame.has(flag::kAttachment)) sections.attachment_size = reader.integer<std::uint32_t>();
  sections.rest = reader.rest();
  return reader.ok() ? std::optional(std::move(sections)) : std::nullopt;
}

std::optional<std::uint32_t> read_credit(const Frame& frame) {
  ByteReader reader(frame.body);
  const auto bytes = reader.integer<std::uint32_t>();
  return reader.ok() ? std::optional(bytes) : std::nullopt;
}

std::string hello_body(const Hello& hello) {
  std::string body;
  append_integer<std::uint32_t>(body, hello.features);
  append_integer<std::uint32_t>(body, hello.max_message_size);
  if (hello.instance != 0) append_integer<std::uint64_t>(body, hello.instance);
  return body;
}

std::string credit_body(std::uint32_t bytes) {
  std::string body;
  append_integer<std::uint32_t>(body, bytes);
  return body;
}

std::string sections_for(const detail::Extras& extras, std::uint8_t& flags) {
  std::string sections;
  if (!extras.metadata.empty()) {
    flags |= flag::kMetadata;
    std::string entries;
    for (const auto& [key, value] : extras.metadata.entries()) {
      append_integer<std::uint16_t>(entries, key.size());
      entries += key;
      append_integer<std::uint16_t>(entries, value.size());
      entries += value;
    }
    append_integer<std::uint32_t>(sections, entries.size());
    sections += entries;
  }
  if (!extras.attachment.empty()) {
    flags |= flag::kAttachment;
    append_integer<std::uint32_t>(sections, extras.attachment.size());
  }
  return sections;
}

char* write_header(WriteQueue& out, FrameType type, std::uint8_t flags, CallId id, std::size_t size,
                   std::size_t now) {
  char* room = out.extend(kHeaderSize + now);
  ByteWriter writer(room);
  writer.integer<std::uint8_t>(kMagic).integer<std::uint8_t>(kVersion);
  writer.integer<std::uint8_t>(type).integer<std::uint8_t>(flags);
  writer.integer<std::uint32_t>(size).integer<std::uint64_t>(id);
  return room + kHeaderSize;
}

void write_frame(WriteQueue& out, const Frame& frame) {
  ByteWriter(write_header(out, frame.type, frame.flags, frame.id, frame.body.size(), frame.body.size()))
      .bytes(frame.body);
}

}  // namespace roost::wire
