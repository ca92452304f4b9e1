#include "base/text.h"
#include "grpc/protocol.h"
#include "grpc/session.h"

namespace roost::grpc {
namespace {

using detail::OutboundCall;
using detail::Shape;

struct ClientStream final : Stream {
  void add_header(std::string_view name, std::string_view value) override {
    if (name == ":status") http_status = parse_integer<unsigned>(value).value_or(0);
    if (http_status < 200) return;  // The real head is yet to come.
    metadata.add(name, value);
    if (name == "content-type") is_grpc = web::parse_content_type(value) == web::ContentType::grpc;
    if (name == "grpc-status") {
      code = parse_integer<std::uint8_t>(value).value_or(static_cast<std::uint8_t>(Code::unknown));
    }
    if (name == "grpc-message") text = decode_text(value.substr(0, 3 * detail::kLongestErrorText));
    if (name == "grpc-encoding") encoding = web::parse_encoding(value);
    if (name == "grpc-accept-encoding") server_reads_gzip = web::accepts_gzip(value);
  }

  bool refused() const { return close_code == NGHTTP2_REFUSED_STREAM && !head_received; }

  OutboundCall* call = nullptr;  // Null once it has ended.
  unsigned http_status = 0;
  bool is_grpc = false;
  std::optional<std::uint8_t> code;
  std::string text;
  web::Encoding encoding = web::Encoding::identity;
  bool server_reads_gzip = false;
  web::MetadataReader metadata;  // From both the headers and the trailers.
};

// gRPC does not say whether a handler ran, and what a trailer said of that could be a nested call's.
Error unproven(const Error& error) { return {error.code(), error.message(), Execution::may_have_run}; }

class ClientSession final : public Session {
 public:
  explicit ClientSession(Hookup& hookup) : Session(hookup), authority_(hookup.authority) {}

  void start_call(OutboundCall& call, TimePoint now) override {
    if (!is_open()) return call.on_failure(transport_error("it is closed"));
    if (going_away_) return call.on_failure(going_away());
    if (call.shape == Shape::oneway) return call.on_failure(detail::native_only("oneway calls"));
    if (call.extras && !call.extras->attachment.empty()) {
      return call.on_failure(detail::native_only("attachments"));
    }
    waiting_.empty() && may_send() ? send(call, now) : waiting_.push(call);
  }

  // The stream is reset even if the server has the deadline too, since it takes up one of the connection's.
  void abandon_call(OutboundCall& call, bool /*tell_peer*/) override {
    if (Stream* stream = find(call.placement.id)) release(static_cast<ClientStream&>(*stream));
  }

  bool has_calls() const override { return open_calls_ != 0 || !waiting_.empty(); }
  bool flush() override { return true; }
  void drain() override {}  // The server can make no calls.
  bool drain_pending() const override { return false; }

  void retire() override {
    retiring_ = true;
    wake();
  }

 private:
  Error going_away() const {
    return {Code::unavailable, fmt::format("{} is closing the connection", remote_address()),
            Execution::did_not_run, Cause::draining};
  }

  // Calls wait here while they could only be queued, so that those that expire are known not to have run.
  bool may_send() const {
    return has_room_for_calls() && stream_count() < nghttp2_session_get_remote_settings(
                                                        raw(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  }

  void take_no_more_calls() {
    if (!is_open() || std::exchange(going_away_, true)) return;
    observer().on_draining(*this);
    waiting_.fail(going_away());
  }

  void review() override {
    if (peer_goaway()) take_no_more_calls();
    while (!waiting_.empty() && may_send() && !peer_goaway()) send(waiting_.pop(), loop().now());
    if (retiring_ && !has_calls()) close_when_sent(transport_error("it was no longer needed"));
  }

  void send(OutboundCall& call, TimePoint now) {
    if (call.deadline <= now) return call.on_failure(deadline_exceeded("timed out before it could be sent"));
    const std::optional<bool> gzip = call.extras ? call.extras->gzip : std::nullopt;
    const bool may_gzip = gzip.value_or(settings().gzip && server_reads_gzip_);
    const std::int32_t id = submit_head(call, now, may_gzip);
    if (id < 0) {
      take_no_more_calls();  // Its ids have run out, and the retry must not come back to it.
      return call.on_failure(going_away());
    }
    auto& stream = static_cast<ClientStream&>(keep(id, std::make_unique<ClientStream>()));
    stream.call = &call;
    stream.may_gzip = may_gzip;
    call.placement = {this, static_cast<std::uint64_t>(id)};
    ++open_calls_;
    count_call(call.method.path().size() + call.payload_size());
    wake();
    if (call.stream == nullptr || call.shape == Shape::reply_stream) {
      queue_message(stream, call.request, gzip);
      close_outbox(stream);
    }
    if (call.stream == nullptr) return;
    call.stream->open(*this, call.placement.id);
    call.on_stream_open();
  }

  std::int32_t submit_head(const OutboundCall& call, TimePoint now, bool may_gzip) {
    path_.resize(1);
    path_ += call.method.path();
    HeaderList head;
    head.add_constant(":method", "POST").add_constant(":scheme", stream().encrypted() ? "https" : "http");
    head.add(":path", path_).add(":authority", authority_);
    const std::string timeout = web::format_grpc_timeout(call.deadline - now);
    if (!is_forever(call.deadline - now)) head.add("grpc-timeout", timeout, NGHTTP2_NV_FLAG_NO_INDEX);
    head.add_constant("content-type", "application/grpc")
        .add_constant("te", "trailers")
        .add_constant("grpc-accept-encoding", "identity,gzip");
    if (may_gzip) head.add_constant("grpc-encoding", "gzip");
    const std::string span = call.span.to_header();
    head.add(Span::kHeader, span, NGHTTP2_NV_FLAG_NO_INDEX);
    std::vector<web::Header> own;
    if (call.extras) web::append_headers(own, call.extras->metadata.entries());
    head.add(own);
    const nghttp2_data_provider body = outbox_reader();
    return nghttp2_submit_request(raw(), nullptr, head.data(), head.size(), &body, nullptr);
  }

  void send_end(std::uint64_t id) override {
    if (Stream* stream = find(id)) close_outbox(*stream);
  }

  void advance(Stream& any) override {
    auto& stream = static_cast<ClientStream&>(any);
    if (stream.call != nullptr) advance_call(stream);
    if (stream.call == nullptr && stream.closed) forget(stream);
  }

  void advance_call(ClientStream& stream) {
    server_reads_gzip_ = server_reads_gzip_ || stream.server_reads_gzip;
    if (const Status fine = receive(stream); !fine) return fail(stream, unproven(fine.error()));
    // A stream's status waits behind the messages that its reader has yet to ask for.
    if (stream.call->stream != nullptr && stream.peer_ended && !stream.inbox.empty()) return;
    if (stream.peer_ended) return conclude(stream);
    if (stream.closed) fail(stream, why_closed(stream));
  }

  Status receive(ClientStream& stream) {
    if (stream.head_received && stream.http_status >= 200 && !stream.code &&
        (stream.http_status != 200 || !stream.is_grpc)) {
      // Trailers may yet bring a gRPC status, which would count instead.
      if (!stream.peer_ended && !stream.closed && stream.inbox.unread().size() < kStreamWindow / 2) return {};
      return Error(code_for_http_status(stream.http_status),
                   fmt::format("{} answered with HTTP status {}, and not in gRPC", remote_address(),
                               stream.http_status));
    }
    detail::StreamCore* core = stream.call->stream;
    const bool failed = stream.code.value_or(0) != 0;
    if (core == nullptr) return failed ? Status() : expect_message(stream);
    Status carried = exchange_messages(stream, stream.encoding, *core);
    if (carried || !failed) return carried;
    stop_input(stream);  // The server's status says more than the message that it broke off.
    return {};
  }

  Error why_closed(const ClientStream& stream) const {
    if (stream.refused()) {
      return peer_goaway() ? going_away()
                           : Error(Code::unavailable, fmt::format("{} refused the stream", remote_address()),
                                   Execution::did_not_run, Cause::overloaded);
    }
    // Servers reset a stream at its deadline.
    const Code code = stream.close_code == NGHTTP2_CANCEL && stream.call->deadline <= loop().now()
                          ? Code::deadline_exceeded
                          : code_for_reset(stream.close_code);
    return {code,
            fmt::format("the stream to {} was reset: {}", remote_address(),
                        nghttp2_http2_strerror(stream.close_code)),
            Execution::may_have_run};
  }

  void conclude(ClientStream& stream) {
    Result<Received> reply = Received();
    if (!stream.code) {
      reply = unknown(fmt::format("{} ended the call without a gRPC status", remote_address()));
    } else if (*stream.code != 0) {
      reply = Error(static_cast<Code>(*stream.code), std::move(stream.text));
    } else if (stream.call->stream == nullptr) {
      reply = take_only_message(stream, stream.encoding);
    }
    const auto extras = stream.metadata.take(reply && reply->gzipped);
    if (reply && !extras) {
      const Error& fault = extras.error();
      reply = fault.code() == Code::invalid_argument ? internal("in the reply: " + fault.message()) : fault;
    }
    const Inbox kept = std::exchange(stream.inbox, {});  // It holds the reply.
    OutboundCall& call = release(stream);
    if (extras) call.reply_extras = *extras;
    reply ? call.on_reply({reply->bytes}, last_heard()) : call.on_failure(unproven(reply.error()));
  }

  void fail(ClientStream& stream, const Error& error) { release(stream).on_failure(error); }

  OutboundCall& release(ClientStream& stream) {
    OutboundCall& call = *std::exchange(stream.call, nullptr);
    call.placement = {};
    --open_calls_;
    reset(stream, stream.peer_ended ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL);
    if (stream.closed) touch(stream);
    return call;
  }

  void on_shut(const Error& reason) override {
    const std::uint64_t sent = output().consumed();
    for (const auto& any : take_streams()) {
      auto& stream = static_cast<ClientStream&>(*any);
      stream.closed = true;
      stream.inbound_credit = std::numeric_limits<std::int64_t>::max() / 2;  // All that it will get has come.
      if (stream.call != nullptr && stream.peer_ended) advance_call(stream);
      if (stream.call == nullptr) continue;
      const bool unsent = stream.refused() || stream.head_offset.value_or(sent) >= sent;
      fail(stream, reason.with_execution(unsent ? Execution::did_not_run : Execution::may_have_run));
    }
    waiting_.fail(reason.with_execution(Execution::did_not_run));
  }

  std::string authority_;
  std::string path_ = "/";
  detail::CallQueue waiting_;
  std::size_t open_calls_ = 0;
  bool server_reads_gzip_ = false;
  bool going_away_ = false;
  bool retiring_ = false;
};

}  // namespace

std::shared_ptr<detail::Connection> connect(Hookup hookup) {
  return Conduit::open<ClientSession>(std::move(hookup));
}

}  // namespace roost::grpc
