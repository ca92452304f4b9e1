#pragma once

#include <nghttp2/nghttp2.h>

#include <boost/container/small_vector.hpp>
#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "call/conduit.h"
#include "grpc/framing.h"
#include "web/headers.h"

namespace roost::grpc {

// What a peer may send on a stream unasked. Larger messages take turns at the connection's room.
inline constexpr std::size_t kStreamWindow = std::size_t{256} << 10;

// Headers to send. They are views, and need last only until they have been submitted.
class HeaderList {
 public:
  // Both are constants, and so need no copy.
  HeaderList& add_constant(std::string_view name, std::string_view value) {
    return add(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE);
  }
  HeaderList& add(std::string_view name, std::string_view value, std::uint8_t flags = NGHTTP2_NV_FLAG_NONE);
  HeaderList& add(const std::vector<web::Header>& headers);

  const nghttp2_nv* data() const { return entries_.data(); }
  std::size_t size() const { return entries_.size(); }

 private:
  boost::container::small_vector<nghttp2_nv, 12> entries_;
};

// One HTTP/2 stream. nghttp2's callbacks only fill this in, and mark it for `Session::advance`.
struct Stream : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>,
                Pooled {
  virtual ~Stream() = default;
  // `name` is in lower case.
  virtual void add_header(std::string_view name, std::string_view value) = 0;

  std::int32_t id = 0;
  bool closed = false;
  std::uint32_t close_code = NGHTTP2_NO_ERROR;

  bool head_received = false;
  bool peer_ended = false;
  bool ignore_input = false;
  Inbox inbox;
  std::size_t room = 0;  // Granted for a message that is over the window.
  std::int64_t inbound_credit = detail::StreamCore::kWindow;  // What a streaming call will take.

  std::optional<std::uint64_t> head_offset;  // In the connection's output, once the head is there.
  WriteQueue outbox{WriteQueue::Start::small};
  bool outbox_closed = false;
  bool outbox_parked = false;  // nghttp2 has found it empty, and must be told of more.
  bool may_gzip = false;
  std::size_t credit_used = 0;  // By a streaming call, and not yet given back.
};

// An HTTP/2 connection, for either side: nghttp2 fed from memory, flow control, and gRPC's messages.
// No user's code runs inside a callback of nghttp2's.
class Session : public Conduit, protected detail::StreamOutlet {
 protected:
  explicit Session(Hookup& hookup);

  // A server's, for a request that has begun to arrive.
  virtual std::unique_ptr<Stream> make_stream() { return nullptr; }
  // Acts on whatever has happened to a stream. It may forget that stream.
  virtual void advance(Stream& stream) = 0;
  // Comes before and after the streams of each batch are advanced.
  virtual void review() = 0;
  // These three come inside nghttp2's callbacks.
  virtual void on_goaway_sent() {}
  // This side has ended a stream on which the peer may still send.
  virtual void on_ended_first(Stream& /*stream*/) {}
  // The last of a closed outbox is leaving. True if it has submitted trailers.
  virtual bool submit_trailers(Stream& /*stream*/) { return false; }

  nghttp2_session* raw() const { return session_.get(); }
  Stream* find(std::uint64_t id) const;
  Stream& keep(std::int32_t id, std::unique_ptr<Stream> stream);
  void forget(Stream& stream);
  // Hands over every stream, oldest first.
  std::vector<std::unique_ptr<Stream>> take_streams();
  std::size_t stream_count() const { return streams_.size(); }
  // Has `advance` called soon, but not inside this.
  void touch(Stream& stream);
  // Has what was submitted sent soon.
  void wake();

  // What nghttp2 reads a stream's outbox through.
  static nghttp2_data_provider outbox_reader();
  void queue_message(Stream& stream, const Buffer& message, std::optional<bool> gzip);
  void queue_bytes(Stream& stream, const Buffer& bytes);
  void close_outbox(Stream& stream);
  void reset(Stream& stream, std::uint32_t code);

  // A message that has been taken from an inbox. It is valid until the next is.
  struct Received {
    std::string_view bytes;
    bool gzipped = false;
  };
  // Lets the peer send the only message of a call. It fails if that is too large, or not the only one.
  Status expect_message(Stream& stream);
  // That message, once the peer has ended.
  Result<Received> take_only_message(Stream& stream, web::Encoding encoding);
  // Gives a streaming call the messages that it has credit for, and the credit of those that have left.
  Status exchange_messages(Stream& stream, web::Encoding encoding, detail::StreamCore& core);
  // Lets the peer send until `wanted` bytes are unread, once the connection has room for them.
  void open_window(Stream& stream, std::size_t wanted);
  // For a stream that will take no more input.
  void stop_input(Stream& stream);

  std::size_t owed() const override;
  // That of the frame which began last. `advance` hears nothing of a frame until it is whole.
  Stream* latest_stream() const { return find(static_cast<std::uint64_t>(latest_stream_)); }

  // What the peer has said of the connection as a whole.
  struct Goaway {
    std::uint32_t code;
    std::string text;
  };
  const std::optional<Goaway>& peer_goaway() const { return peer_goaway_; }
  bool ping_answered() const { return ping_answered_; }
  // Closes once all that nghttp2 holds has been written.
  void close_when_sent(const Error& reason) { farewell_ = reason; }

 private:
  struct Callbacks;

  // Output is made only this far ahead of the socket, so that new calls can pass what waits in outboxes.
  static constexpr std::size_t kBytesPerTurn = std::size_t{256} << 10;
  static constexpr std::uint32_t kLargestFrame = 256 << 10;
  static constexpr std::size_t kLargeFrame = std::size_t{64} << 10;

  void on_start() final;
  std::span<char> input_room() final;
  void take_input(std::size_t count) final;
  bool deliver_input() final;
  void on_progress() final;
  void say_goodbye(const Error& reason) final;

  void send_message(std::uint64_t id, const Buffer& message, std::optional<bool> gzip) final;
  void send_credit(std::uint64_t id, std::uint32_t bytes) final;
  std::size_t peer_message_limit() const final { return std::numeric_limits<std::uint32_t>::max(); }

  bool take_turn(Stream& stream);
  bool large_sender_is_busy() const;
  bool pass_turn();
  void produce();
  void unpark(Stream& stream);
  Status check_prefix(const Inbox::Prefix& prefix) const;
  Result<Received> take_message(Stream& stream, web::Encoding encoding);
  void release_room(Stream& stream);

  std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)> session_{nullptr, nghttp2_session_del};
  Buffer input_;
  // The rest of a large DATA frame is read straight into its stream's inbox.
  struct Inflow {
    std::size_t left = 0;     // Of the frame that is arriving. Zero if that is not such a frame.
    std::int32_t stream = 0;  // Set if the last delivery ended in the middle of one.
    bool lately = false;      // Then the next frame is likely to be one too.
    std::span<char> room{};   // In the inbox, from `input_room` until it has been delivered.
  } inflow_;
  std::int32_t latest_stream_ = 0;
  std::string inflated_;
  boost::unordered_flat_map<std::int32_t, std::unique_ptr<Stream>> streams_;
  boost::intrusive::list<Stream, boost::intrusive::constant_time_size<false>> touched_;
  bool advancing_ = false;
  std::size_t queued_bytes_ = 0;  // In all outboxes.
  std::size_t granted_room_ = 0;
  std::vector<std::int32_t> wanting_room_;
  std::int32_t large_sender_ = 0;
  std::vector<std::int32_t> wanting_turn_;

  bool peer_settings_known_ = false;
  bool ping_answered_ = false;
  std::optional<Goaway> peer_goaway_;
  std::string violation_;
  std::optional<Error> farewell_;
};

}  // namespace roost::grpc
