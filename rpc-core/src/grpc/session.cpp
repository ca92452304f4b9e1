#include "grpc/session.h"

#include <array>

#include "base/bytes.h"

namespace roost::grpc {
namespace {

using detail::StreamCore;

constexpr std::size_t kReadSize = std::size_t{64} << 10;
// Output is made only this far ahead of the socket, so that new calls can pass what waits in outboxes.
constexpr std::size_t kBytesPerTurn = std::size_t{256} << 10;
constexpr std::size_t kFrameHeaderSize = 9;
constexpr std::uint32_t kLargestFrame = 256 << 10;
constexpr std::size_t kRoomForLargeMessages = std::size_t{64} << 20;
constexpr std::int32_t kConnectionWindow = std::int32_t{1} << 30;

template <class Object, int (*make)(Object**), void (*destroy)(Object*)>
std::unique_ptr<Object, void (*)(Object*)> make_owned() {
  Object* made = nullptr;
  if (make(&made) != 0) throw std::bad_alloc();
  return {made, destroy};
}

}  // namespace

HeaderList& HeaderList::add(std::string_view name, std::string_view value, std::uint8_t flags) {
  entries_.push_back({const_cast<std::uint8_t*>(as_octets(name.data())),
                      const_cast<std::uint8_t*>(as_octets(value.data())), name.size(), value.size(), flags});
  return *this;
}

HeaderList& HeaderList::add(const std::vector<web::Header>& headers) {
  for (const auto& [name, value] : headers) add(name, value);
  return *this;
}

struct Session::Callbacks {
  static Session& self(void* user) { return *static_cast<Session*>(user); }
  static Stream* stream_of(void* user, std::int32_t id) {
    return self(user).find(static_cast<std::uint64_t>(id));
  }
  static bool has(const nghttp2_frame* frame, std::uint8_t flag) { return (frame->hd.flags & flag) != 0; }

  static int on_begin_headers(nghttp2_session* /*raw*/, const nghttp2_frame* frame, void* user) noexcept {
    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
      self(user).keep(frame->hd.stream_id, self(user).make_stream());
    }
    return 0;
  }

  static int on_header(nghttp2_session* /*raw*/, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                       std::uint8_t /*flags*/, void* user) noexcept {
    if (Stream* stream = stream_of(user, frame->hd.stream_id)) {
      stream->add_header(as_text(name, name_size), as_text(value, value_size));
    }
    return 0;
  }

  static int on_data(nghttp2_session* raw, std::uint8_t /*flags*/, std::int32_t id, const std::uint8_t* bytes,
                     std::size_t size, void* user) noexcept {
    nghttp2_session_consume_connection(raw, size);  // Streams' own windows are what bound memory.
    Stream* stream = stream_of(user, id);
    if (stream != nullptr && !stream->ignore_input) stream->inbox.append(as_text(bytes, size));
    return 0;
  }

  static int on_frame(nghttp2_session* /*raw*/, const nghttp2_frame* frame, void* user) noexcept {
    Session& session = self(user);
    const int type = frame->hd.type;
    if (type == NGHTTP2_SETTINGS) session.peer_settings_known_ = true;
    if (type == NGHTTP2_PING && has(frame, NGHTTP2_FLAG_ACK)) session.ping_answered_ = true;
    if (type == NGHTTP2_GOAWAY) {
      session.peer_goaway_ =
          Goaway{frame->goaway.error_code,
                 std::string(as_text(frame->goaway.opaque_data, frame->goaway.opaque_data_len))};
    }
    Stream* stream =
        type == NGHTTP2_HEADERS || type == NGHTTP2_DATA ? stream_of(user, frame->hd.stream_id) : nullptr;
    if (stream == nullptr) return 0;
    stream->head_received = true;
    stream->peer_ended = has(frame, NGHTTP2_FLAG_END_STREAM);
    session.touch(*stream);
    if (session.events() != nullptr) session.events()->read(session.last_heard());
    return 0;
  }

  static int on_close(nghttp2_session* /*raw*/, std::int32_t id, std::uint32_t code, void* user) noexcept {
    if (Stream* stream = stream_of(user, id); stream != nullptr && !std::exchange(stream->closed, true)) {
      stream->close_code = code;
      self(user).touch(*stream);
    }
    return 0;
  }

  static int before_send(nghttp2_session* /*raw*/, const nghttp2_frame* frame, void* user) noexcept {
    Session& session = self(user);
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR &&
        session.violation_.empty()) {
      session.violation_ = fmt::format("{} {}", nghttp2_http2_strerror(frame->goaway.error_code),
                                       as_text(frame->goaway.opaque_data, frame->goaway.opaque_data_len));
    }
    if (frame->hd.type != NGHTTP2_HEADERS) return 0;
    if (session.events() != nullptr) session.events()->wrote();
    Stream* stream = stream_of(user, frame->hd.stream_id);
    if (stream != nullptr && !stream->head_offset) stream->head_offset = session.output().queued();
    return 0;
  }

  static int on_sent(nghttp2_session* raw, const nghttp2_frame* frame, void* user) noexcept {
    if (frame->hd.type == NGHTTP2_GOAWAY) self(user).on_goaway_sent();
    const bool ends = (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
                      has(frame, NGHTTP2_FLAG_END_STREAM);
    if (ends && nghttp2_session_get_stream_remote_close(raw, frame->hd.stream_id) == 0) {
      if (Stream* stream = stream_of(user, frame->hd.stream_id)) self(user).on_ended_first(*stream);
    }
    return 0;
  }

  static int on_not_sent(nghttp2_session* raw, const nghttp2_frame* frame, int /*why*/, void* user) noexcept {
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    return on_close(raw, frame->hd.stream_id, NGHTTP2_REFUSED_STREAM, user);
  }

  static ssize_t read_outbox(nghttp2_session* /*raw*/, std::int32_t id, std::uint8_t* /*into*/,
                             std::size_t most, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                             void* user) noexcept {
    Stream* stream = stream_of(user, id);
    if (stream == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    if ((stream->outbox.empty() && !stream->outbox_closed) || !self(user).take_turn(*stream)) {
      stream->outbox_parked = true;
      return NGHTTP2_ERR_DEFERRED;
    }
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (stream->outbox_closed && stream->outbox.size() <= most) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      if (self(user).submit_trailers(*stream)) *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    }
    return static_cast<ssize_t>(std::min(most, stream->outbox.size()));
  }

  static ssize_t frame_size(nghttp2_session* /*raw*/, std::uint8_t /*type*/, std::int32_t /*id*/,
                            std::int32_t connection_window, std::int32_t stream_window,
                            std::uint32_t peers_largest, void* /*user*/) noexcept {
    return std::min<ssize_t>({connection_window, stream_window, peers_largest, kLargestFrame});
  }

  static int send_data(nghttp2_session* /*raw*/, nghttp2_frame* frame, const std::uint8_t* header,
                       std::size_t size, nghttp2_data_source* /*source*/, void* user) noexcept {
    Session& session = self(user);
    Stream& stream = *stream_of(user, frame->hd.stream_id);
    session.output().append(as_text(header, kFrameHeaderSize));
    stream.outbox.move_to(session.output(), size);
    session.queued_bytes_ -= size;
    if (stream.credit_used != 0) session.touch(stream);
    if (session.events() != nullptr) session.events()->wrote();
    return session.output().size() < kBytesPerTurn ? 0 : NGHTTP2_ERR_PAUSE;
  }

  static auto table() {
    auto table =
        make_owned<nghttp2_session_callbacks, nghttp2_session_callbacks_new, nghttp2_session_callbacks_del>();
    nghttp2_session_callbacks_set_on_begin_headers_callback(table.get(), on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(table.get(), on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table.get(), on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(table.get(), on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(table.get(), on_close);
    nghttp2_session_callbacks_set_before_frame_send_callback(table.get(), before_send);
    nghttp2_session_callbacks_set_on_frame_send_callback(table.get(), on_sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(table.get(), on_not_sent);
    nghttp2_session_callbacks_set_send_data_callback(table.get(), send_data);
    nghttp2_session_callbacks_set_data_source_read_length_callback(table.get(), frame_size);
    return table;
  }
};

Session::Session(Hookup& hookup) : Conduit(hookup) {
  const auto options = make_owned<nghttp2_option, nghttp2_option_new, nghttp2_option_del>();
  nghttp2_option_set_no_auto_window_update(options.get(), 1);
  nghttp2_option_set_no_closed_streams(options.get(), 1);
  nghttp2_option_set_max_send_header_block_length(options.get(), 4 * web::kLargestHead);
  // gRPC lets a value begin or end with a space, and a status's text need not escape one.
  nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options.get(), 1);
  // Callers cancel by the thousand. A cancelled handler keeps its place under the server's limits until it
  // ends, so resets buy no more work than calls do.
  constexpr std::uint64_t kAnyNumber = std::uint64_t{1} << 32;
  nghttp2_option_set_stream_reset_rate_limit(options.get(), kAnyNumber, kAnyNumber);
  nghttp2_session* made = nullptr;
  const auto make = side() == Side::acceptor ? nghttp2_session_server_new2 : nghttp2_session_client_new2;
  if (make(&made, Callbacks::table().get(), this, options.get()) != 0) throw std::bad_alloc();
  session_.reset(made);
}

// Stock servers hang up on a client that pings, and stock clients may answer a ping seconds late, so it is
// the kernel that watches for a dead peer.
void Session::on_start() {
  stream().watch_for_death(settings().ping_after, settings().ping_timeout);
  const std::array<nghttp2_settings_entry, 5> entries{{
      {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, static_cast<std::uint32_t>(settings().max_streams)},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kStreamWindow},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, web::kLargestHead},
      {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, kLargestFrame},
      {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},

  }};
  nghttp2_submit_settings(raw(), NGHTTP2_FLAG_NONE, entries.data(), entries.size());
  nghttp2_session_set_local_window_size(raw(), NGHTTP2_FLAG_NONE, 0, kConnectionWindow);
  settle_later();
}

std::span<char> Session::input_room() {
  input_.reserve(granted_room_ != 0 ? kLargestFrame : kReadSize);
  return input_.spare();
}

void Session::take_input(std::size_t count) {
  input_.commit(count);
  if (input_.empty()) input_ = Buffer();
}

bool Session::deliver_input() {
  const Buffer input = std::move(input_);
  const ssize_t result = nghttp2_session_mem_recv(raw(), as_octets(input.view().data()), input.size());
  if (result < 0) violation_ = nghttp2_strerror(static_cast<int>(result));
  on_progress();
  return true;
}

// What waits for a streaming handler to read it is not the peer's to finish.
std::size_t Session::unfinished_input() const {
  std::size_t bytes = 0;
  for (const auto& [id, stream] : streams_) {
    bytes += stream->inbound_credit > 0 ? stream->inbox.unread().size() : 0;
  }
  return bytes;
}

void Session::on_progress() {
  if (peer_goaway_ && (peer_goaway_->code != NGHTTP2_NO_ERROR || handshaking())) {
    const std::string text =
        peer_goaway_->text.empty() ? nghttp2_http2_strerror(peer_goaway_->code) : peer_goaway_->text;
    return end(transport_error("the peer closed it: " + text), is_open() ? Ending::orderly : Ending::broken);
  }
  if (handshaking() && peer_settings_known_) establish();
  advancing_ = true;
  do {
    review();
    while (reading() && violation_.empty() && !touched_.empty()) {
      Stream& next = touched_.front();
      touched_.pop_front();
      advance(next);
    }
    if (reading()) review();
    produce();
  } while (reading() && violation_.empty() && !touched_.empty());
  advancing_ = false;
  std::string().swap(inflated_);
  if (!violation_.empty()) return reject("HTTP/2: " + violation_);
  const bool more = nghttp2_session_want_write(raw()) != 0;

  if (farewell_ && !more) close_when_flushed(*farewell_);
  write_output();
  if (more && !congested()) settle_later();
}

// Large messages that took turns frame by frame would all arrive at once, with their peer idle until then. So
// a whole call's message that is large keeps the turn for as long as it can send.
bool Session::take_turn(Stream& stream) {
  if (!stream.outbox_closed || stream.outbox.size() <= kLargestFrame) return true;
  if (stream.id == large_sender_ || !large_sender_is_busy()) {
    large_sender_ = stream.id;
    return true;
  }
  wanting_turn_.push_back(stream.id);
  return false;
}

bool Session::large_sender_is_busy() const {
  const Stream* sender = find(static_cast<std::uint64_t>(large_sender_));
  return sender != nullptr && !sender->closed && !sender->outbox.empty() &&
         nghttp2_session_get_stream_remote_window_size(raw(), large_sender_) > 0;
}

// True if it has let any stream go on.
bool Session::pass_turn() {
  if (wanting_turn_.empty() || large_sender_is_busy()) return false;
  for (const std::int32_t id : std::exchange(wanting_turn_, {})) {
    if (Stream* stream = find(static_cast<std::uint64_t>(id))) unpark(*stream);
  }
  return true;
}

void Session::produce() {
  pass_turn();
  while (reading() && output().size() < kBytesPerTurn) {
    const std::uint8_t* bytes = nullptr;
    const ssize_t size = nghttp2_session_mem_send(raw(), &bytes);
    if (size < 0) violation_ = nghttp2_strerror(static_cast<int>(size));
    if (size < 0 || (size == 0 && !pass_turn())) return;
    output().append(as_text(bytes, static_cast<std::size_t>(size)));
  }
}

void Session::say_goodbye(const Error& reason) {
  if (!violation_.empty()) return;  // nghttp2 has said it, or can say nothing more.
  const std::string_view text = std::string_view(reason.message()).substr(0, detail::kLongestErrorText);
  nghttp2_submit_goaway(raw(), NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(raw()),
                        NGHTTP2_CANCEL, as_octets(text.data()), text.size());
  produce();
  violation_.clear();
}

std::size_t Session::owed() const { return Conduit::owed() + queued_bytes_; }

Stream* Session::find(std::uint64_t id) const {
  const auto found = streams_.find(static_cast<std::int32_t>(id));
  return found != streams_.end() ? found->second.get() : nullptr;
}

Stream& Session::keep(std::int32_t id, std::unique_ptr<Stream> stream) {
  stream->id = id;
  return *(streams_[id] = std::move(stream));
}

void Session::forget(Stream& stream) {
  release_room(stream);
  queued_bytes_ -= stream.outbox.size();
  streams_.erase(std::int32_t{stream.id});
}

std::vector<std::unique_ptr<Stream>> Session::take_streams() {
  touched_.clear();
  std::vector<std::unique_ptr<Stream>> all;
  for (auto& entry : std::exchange(streams_, {})) all.push_back(std::move(entry.second));
  std::sort(all.begin(), all.end(), [](const auto& left, const auto& right) { return left->id < right->id; });
  return all;
}

void Session::touch(Stream& stream) {
  if (!stream.is_linked()) touched_.push_back(stream);
  wake();
}

void Session::wake() {
  if (!advancing_ && !delivering()) settle_later();
}

nghttp2_data_provider Session::outbox_reader() { return {{}, Callbacks::read_outbox}; }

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

void Session::close_outbox(Stream& stream) {
  stream.outbox_closed = true;
  unpark(stream);
}

void Session::unpark(Stream& stream) {
  if (std::exchange(stream.outbox_parked, false)) nghttp2_session_resume_data(raw(), stream.id);
  wake();
}

void Session::reset(Stream& stream, std::uint32_t code) {
  stop_input(stream);
  if (!stream.closed) nghttp2_submit_rst_stream(raw(), NGHTTP2_FLAG_NONE, stream.id, code);
  wake();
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
