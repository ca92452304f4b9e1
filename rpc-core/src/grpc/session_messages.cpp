// How a Session carries gRPC's messages on its streams, and the flow control that goes with them.
#include "grpc/session.h"

namespace roost::grpc {
namespace {

using detail::StreamCore;

constexpr std::size_t kRoomForLargeMessages = std::size_t{64} << 20;

}  // namespace

void Session::queue_message(Stream& stream, const Buffer& message, std::optional<bool> gzip) {
  const auto packed = stream.may_gzip ? detail::gzip_if_wanted(message, gzip, settings().gzip) : std::nullopt;
  const std::size_t before = stream.outbox.size();
  append_message(stream.outbox, packed ? *packed : message, packed.has_value());
  queued_bytes_ += stream.outbox.size() - before;
  unpark(stream);
}

void Session::queue_bytes(Stream& stream, const Buffer& bytes) {
  stream.outbox.append(bytes);
  queued_bytes_ += bytes.size();
}

// The stream's lock is held in these two, so they must not call back into it.
void Session::send_message(std::uint64_t id, const Buffer& message, std::optional<bool> gzip) {
  Stream* stream = find(id);
  if (stream == nullptr || stream->closed) return;
  stream->credit_used += message.size() + StreamCore::kMessageCost;
  queue_message(*stream, message, gzip);
  touch(*stream);
}

void Session::send_credit(std::uint64_t id, std::uint32_t bytes) {
  Stream* stream = find(id);
  if (stream == nullptr) return;
  stream->inbound_credit += bytes;
  touch(*stream);
}

Status Session::check_prefix(const Inbox::Prefix& prefix) const {
  if (prefix.flags > 1) {
    return internal(fmt::format("a gRPC message has the unknown flags {:#04x}", prefix.flags));
  }
  return detail::check_sizes(prefix.size, nullptr, settings().max_message_size,
                             side() == Side::acceptor ? "the server's" : "the caller's");
}

Result<Session::Received> Session::take_message(Stream& stream, web::Encoding encoding) {
  const bool gzipped = stream.inbox.prefix()->flags != 0;
  const std::string_view bytes = stream.inbox.take();
  release_room(stream);
  if (!gzipped) return Received{bytes, false};
  if (encoding != web::Encoding::gzip) {
    return internal("a gRPC message is compressed, and grpc-encoding is not gzip");
  }
  auto plain = detail::gunzip({bytes}, settings().max_message_size);
  if (!plain) return plain.error();
  inflated_ = std::move(*plain);
  return Received{inflated_, true};
}

Status Session::expect_message(Stream& stream) {
  const auto& prefix = stream.inbox.prefix();
  if (!prefix) return {};
  if (Status valid = check_prefix(*prefix); !valid) return valid;
  if (stream.inbox.unread().size() > prefix->size) {
    return unimplemented("a unary call has more than one message");
  }
  if (stream.peer_ended) return {};
  open_window(stream, prefix->size + 1);  // A peer may wait for room even to end the stream.
  if (stream.room != 0) stream.inbox.make_room();
  return {};
}

Result<Session::Received> Session::take_only_message(Stream& stream, web::Encoding encoding) {
  if (stream.inbox.empty()) return unimplemented("a unary call has no message");
  if (!stream.inbox.prefix() || !stream.inbox.is_whole()) return internal("a gRPC message is cut short");
  return take_message(stream, encoding);
}

Status Session::exchange_messages(Stream& stream, web::Encoding encoding, StreamCore& core) {
  if (const std::size_t left = stream.credit_used - std::min(stream.credit_used, stream.outbox.size());
      left >= StreamCore::kWindow / 4) {
    stream.credit_used -= left;
    core.receive_credit(static_cast<std::uint32_t>(left));
  }
  Inbox& inbox = stream.inbox;
  while (stream.inbound_credit > 0 && inbox.prefix()) {
    if (Status valid = check_prefix(*inbox.prefix()); !valid) return valid;
    if (!inbox.is_whole()) break;
    const auto message = take_message(stream, encoding);
    if (!message) return message.error();
    stream.inbound_credit -= std::ssize(message->bytes) + StreamCore::kMessageCost;
    core.receive({message->bytes}, message->gzipped);
  }
  inbox.release();
  const bool wants_more = stream.inbound_credit > 0;
  if (stream.peer_ended) {
    return wants_more && !inbox.empty() ? internal("a gRPC message is cut short") : Status();
  }
  open_window(stream, wants_more && inbox.prefix() ? inbox.prefix()->size : 0);
  if (stream.room != 0) inbox.make_room();
  return {};
}

void Session::open_window(Stream& stream, std::size_t wanted) {
  if (wanted > kStreamWindow && stream.room == 0) {
    if (granted_room_ != 0 && granted_room_ + wanted > kRoomForLargeMessages) {
      if (std::count(wanting_room_.begin(), wanting_room_.end(), stream.id) == 0) {
        wanting_room_.push_back(stream.id);
      }
      return;
    }
    granted_room_ += stream.room = wanted;
  }
  const std::int64_t allowed =
      std::ssize(stream.inbox.unread()) + nghttp2_session_get_stream_local_window_size(raw(), stream.id);
  const std::int64_t increase = static_cast<std::int64_t>(std::max(wanted, kStreamWindow)) - allowed;
  if (increase >= std::int64_t{kStreamWindow / 4} || allowed < static_cast<std::int64_t>(wanted)) {
    nghttp2_submit_window_update(raw(), NGHTTP2_FLAG_NONE, stream.id, static_cast<std::int32_t>(increase));
  }
}

void Session::release_room(Stream& stream) {
  if (stream.room == 0) {
    if (stream.closed) std::erase(wanting_room_, stream.id);
    return;
  }
  granted_room_ -= std::exchange(stream.room, 0);
  for (const std::int32_t id : std::exchange(wanting_room_, {})) {
    if (Stream* waiting = find(static_cast<std::uint64_t>(id))) touch(*waiting);
  }
}

void Session::stop_input(Stream& stream) {
  stream.ignore_input = true;
  stream.inbox = {};
  release_room(stream);
}

}  // namespace roost::grpc
