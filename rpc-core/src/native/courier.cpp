#include "native/courier.h"

namespace roost::native {
namespace {

using wire::FrameType;
namespace flag = wire::flag;

}  // namespace

std::uint64_t Courier::send(const wire::Parcel& parcel, std::optional<bool> gzip) {
  const bool by_default = link_.settings().gzip;
  if (!gzip.value_or(by_default) || !link_.has(wire::feature::kGzip) || parcel.message == nullptr) {
    return link_.send(parcel);
  }
  const auto packed = detail::gzip_if_wanted(*parcel.message, gzip, by_default);
  if (!packed) return link_.send(parcel);
  wire::Parcel smaller = parcel;
  smaller.flags |= flag::kGzip;
  smaller.message = &*packed;
  return link_.send(smaller);
}

Status Courier::open(const wire::Frame& frame, std::string_view rest, std::string_view own,
                     Contents& contents) {
  contents.flat = rest;
  const std::size_t limit = link_.settings().max_message_size;
  if (!frame.has(flag::kMetadata | flag::kAttachment | flag::kMore | flag::kGzip) && rest.size() <= limit) {
    return {};
  }
  if (Status unwrapped = unwrap(frame, rest, contents); !unwrapped) return unwrapped;
  return detail::check_sizes(contents.message().size(), contents.extras.get(), limit, own);
}

Status Courier::unwrap(const wire::Frame& frame, std::string_view rest, Contents& contents) {
  auto sections = wire::read_sections(frame, rest);
  const std::size_t start = sections ? frame.body.size() - sections->rest.size() : 0;
  const std::size_t payload = (frame.whole != nullptr ? frame.whole->size() : frame.body.size()) - start;
  if (!sections || sections->attachment_size > payload) {
    const std::string violation =
        fmt::format("malformed {} frame: bad metadata or attachment", to_string(frame.type));
    link_.reject(violation);
    return link_.transport_error(violation).with_execution(Execution::may_have_run);
  }

  const std::size_t message_size = payload - sections->attachment_size;
  Attachment attachment;
  if (frame.whole != nullptr) {
    contents.flat = {};
    contents.chain = frame.whole->slice(start, message_size);
    attachment = frame.whole->slice(start + message_size);
  } else {
    contents.flat = sections->rest.substr(0, message_size);
    if (sections->attachment_size != 0) {
      attachment = Attachment(std::string(sections->rest.substr(message_size)));
    }
  }
  if (frame.has(flag::kMetadata | flag::kAttachment | flag::kGzip)) {
    contents.extras.emplace({std::move(sections->metadata), std::move(attachment), frame.has(flag::kGzip)});
  }
  if (!frame.has(flag::kGzip)) return {};
  auto plain = detail::gunzip(contents.message(), link_.settings().max_message_size);
  if (!plain) return plain.error();
  contents.flat = {};
  contents.chain = Attachment(std::move(*plain));
  return {};
}

void Courier::deliver(const wire::Frame& frame, detail::StreamCore* stream) {
  if (stream == nullptr) return;  // Its call has ended.
  if (frame.type == FrameType::credit) {
    const auto bytes = wire::read_credit(frame);
    return bytes ? stream->receive_credit(*bytes) : link_.reject("malformed CREDIT frame");
  }
  if (frame.has(flag::kEnd)) return stream->receive_end();
  Contents contents;
  if (const Status opened = open(frame, frame.body, "the receiver's", contents); !opened) {
    return stream->abort(opened.error());
  }
  if (!stream->receive(contents.message(), frame.has(flag::kGzip))) {
    link_.reject("MESSAGE frame without credit, or after its stream's end");
  }
}

void Courier::send_message(std::uint64_t id, const Buffer& message, std::optional<bool> gzip) {
  send({FrameType::message, 0, id, {}, &message}, gzip);
}

void Courier::send_end(std::uint64_t id) { send({FrameType::message, flag::kEnd, id, {}}); }

void Courier::send_credit(std::uint64_t id, std::uint32_t bytes) {
  link_.send(wire::Frame{FrameType::credit, 0, id, wire::credit_body(bytes)});
}

}  // namespace roost::native
