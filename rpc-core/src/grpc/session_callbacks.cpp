// How a Session sets nghttp2 up, and what it is told by it.
#include "base/bytes.h"
#include "grpc/session.h"

namespace roost::grpc {
namespace {

constexpr std::size_t kFrameHeaderSize = 9;

template <class Object, int (*make)(Object**), void (*destroy)(Object*)>
std::unique_ptr<Object, void (*)(Object*)> make_owned() {
  Object* made = nullptr;
  if (make(&made) != 0) throw std::bad_alloc();
  return {made, destroy};
}

}  // namespace

struct Session::Callbacks {
  static Session& self(void* user) { return *static_cast<Session*>(user); }
  static Stream* stream_of(void* user, std::int32_t id) {
    return self(user).find(static_cast<std::uint64_t>(id));
  }
  static bool has(const nghttp2_frame* frame, std::uint8_t flag) { return (frame->hd.flags & flag) != 0; }

  static int on_begin_frame(nghttp2_session* /*raw*/, const nghttp2_frame_hd* head, void* user) noexcept {
    const bool large = head->type == NGHTTP2_DATA && head->length >= kLargeFrame;
    self(user).inflow_.left = large && (head->flags & NGHTTP2_FLAG_PADDED) == 0 ? head->length : 0;
    self(user).latest_stream_ = head->stream_id;
    return 0;
  }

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
    if (stream == nullptr || stream->ignore_input) return 0;
    stream->inbox.append(as_text(bytes, size));
    if (Inflow& inflow = self(user).inflow_; inflow.left != 0) {
      inflow.left -= size;
      inflow.stream = inflow.left != 0 ? id : 0;
      inflow.lately = true;
      self(user).touch(*stream);  // So that its message has room, and its sender a window, in good time.
    }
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
    nghttp2_session_callbacks_set_on_begin_frame_callback(table.get(), on_begin_frame);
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

nghttp2_data_provider Session::outbox_reader() { return {{}, Callbacks::read_outbox}; }

}  // namespace roost::grpc
