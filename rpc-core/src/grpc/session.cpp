#include "grpc/session.h"

#include <array>

#include "base/bytes.h"

namespace roost::grpc {
namespace {

constexpr std::size_t kReadSize = std::size_t{64} << 10;
constexpr std::size_t kShortRead = std::size_t{4} << 10;
constexpr std::int32_t kConnectionWindow = std::int32_t{1} << 30;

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
  if (Stream* filling = inflow_.stream != 0 ? find(static_cast<std::uint64_t>(inflow_.stream)) : nullptr;
      filling != nullptr && !filling->ignore_input) {
    return inflow_.room = filling->inbox.room(inflow_.left);
  }
  // What comes with a large frame's header must be copied, so little is read where one is expected.
  input_.reserve(inflow_.lately ? kShortRead : granted_room_ != 0 ? kLargestFrame : kReadSize);
  return input_.spare();
}

void Session::take_input(std::size_t count) {
  if (!inflow_.room.empty()) {
    inflow_.room = inflow_.room.first(count);
    return;
  }
  input_.commit(count);
  if (input_.empty()) input_ = Buffer();
}

bool Session::deliver_input() {
  const Buffer own = std::move(input_);
  const std::span<const char> input = own.empty() ? std::exchange(inflow_.room, {}) : std::span(own.view());
  inflow_.stream = 0;
  inflow_.lately = inflow_.lately && input.size() < kShortRead;
  const ssize_t result = nghttp2_session_mem_recv(raw(), as_octets(input.data()), input.size());
  if (result < 0) violation_ = nghttp2_strerror(static_cast<int>(result));
  on_progress();
  return true;
}

void Session::on_progress() {
  // A server that greets with a GOAWAY refuses the connection, but a caller's may come with its only calls.
  const bool refused = handshaking() && side() == Side::dialer;
  if (peer_goaway_ && (peer_goaway_->code != NGHTTP2_NO_ERROR || refused)) {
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

}  // namespace roost::grpc
