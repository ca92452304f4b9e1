#include <deque>

#include "call/error_details.h"
#include "call/serving_only.h"
#include "grpc/protocol.h"
#include "grpc/session.h"
#include "web/exchange.h"

namespace roost::grpc {
namespace {

constexpr bool kServesPlainHttp = ROOST_WITH_HTTP;
// A caller that has not answered the ping by then learns from the last GOAWAY which of its calls to repeat.
constexpr Duration kTimeToConfirm = std::chrono::seconds(1);

constexpr Duration kTimeToFinish = std::chrono::seconds(1);
// About what nghttp2 and this keep for any stream.
constexpr std::size_t kStreamWeight = 1024;
constexpr std::size_t kMostFramesPerStream = 8;
constexpr std::size_t kSpareFrames = 2048;

// The memory of streams, by whose move it is. That of a running call is the call's to count.
struct Weight {
  std::size_t arriving = 0;
  std::size_t answered = 0;
};

struct ServerStream final : Stream {
  enum class Phase { fresh, receiving, running, answered };

  void add_header(std::string_view name, std::string_view value) override {
    if (!head_received) head.add(name, value);
  }

  Weight weigh() const {
    // What waits for a streaming handler to read it is not the peer's to finish.
    if (phase == Phase::running) return {inbound_credit > 0 ? inbox.weight() : 0, 0};
    const std::size_t all = kStreamWeight + head.weight() + inbox.weight();
    return phase == Phase::answered ? Weight{0, all} : Weight{all, 0};
  }

  web::RequestHead head;
  TimePoint arrival;
  Phase phase = Phase::fresh;
  Weight counted;
  bool streaming = false;
  bool held_back = false;
  bool head_submitted = false;
  std::size_t reply_size = 0;               // Of a unary call.
  std::unique_ptr<web::Exchange> exchange;  // Null for gRPC.
  detail::InboundCall* call = nullptr;
  std::unique_ptr<Timer> patience;    // Only for a caller that is waited for.
  std::vector<web::Header> trailers;  // None stands for a plain OK.
};

using Phase = ServerStream::Phase;

class ServerSession final : public detail::ServingOnly<Session>, private detail::Responder {
 public:
  explicit ServerSession(Hookup& hookup) : ServingOnly(hookup), sink_(hookup.sink) {}

  bool has_calls() const override { return stream_count() != 0; }

  void drain() override {
    if (drain_ == Drain::none) drain_ = Drain::wanted;
    wake();
  }

 private:
  enum class Drain { none, wanted, announced, pinged, final };

  std::unique_ptr<Stream> make_stream() override {
    auto stream = std::make_unique<ServerStream>();
    stream->arrival = input_arrival();
    return stream;
  }

  ServerStream* find_call(std::uint64_t id) const { return static_cast<ServerStream*>(find(id)); }

  std::size_t unfinished_input() const override {
    const auto* latest = static_cast<const ServerStream*>(latest_stream());
    return weight_.arriving + (latest != nullptr ? latest->weigh().arriving - latest->counted.arriving : 0);
  }
  std::size_t owed() const override {
    return Session::owed() + weight_.answered + queued_frames() * kStreamWeight;
  }
  std::size_t queued_frames() const { return nghttp2_session_get_outbound_queue_size(raw()); }

  void count(ServerStream& stream, Weight now) {
    weight_.arriving += now.arriving - stream.counted.arriving;
    weight_.answered += now.answered - stream.counted.answered;
    stream.counted = now;
  }

  void review() override {
    // A reset frees a stream's place, but not the frames that wait to answer it.
    if (queued_frames() > kMostFramesPerStream * settings().max_streams + kSpareFrames) {
      return reject("it resets its calls and leaves their answers unread");
    }
    for (; !held_back_.empty() && !is_too_much(unread_replies_); held_back_.pop_front()) {
      if (ServerStream* stream = find_call(held_back_.front())) {
        stream->held_back = false;
        touch(*stream);
      }
    }
    // The first GOAWAY stops new calls, and a ping shows when those on their way have come. All of those are
    // run, since not every client repeats a call that is refused.
    if (drain_ == Drain::wanted && is_open()) {
      drain_ = Drain::announced;
      nghttp2_submit_shutdown_notice(raw());
      set_timer(loop().now() + kTimeToConfirm);
    }
    if (drain_ == Drain::pinged && ping_answered()) send_last_goaway();
    if (peer_goaway() && stream_count() == 0) send_last_goaway();
    if (drain_ == Drain::final && stream_count() == 0) {
      close_when_sent(transport_error(peer_goaway() ? "the peer closed it" : "the server is shutting down"));
    }
  }

  // nghttp2 would let a ping pass the GOAWAY if they waited together.
  void on_goaway_sent() override {
    if (drain_ != Drain::announced) return;
    drain_ = Drain::pinged;
    nghttp2_submit_ping(raw(), NGHTTP2_FLAG_NONE, nullptr);
  }

  void on_timer() override {
    send_last_goaway();
    settle_later();
  }

  void send_last_goaway() {
    if (std::exchange(drain_, Drain::final) == Drain::final) return;
    nghttp2_submit_goaway(raw(), NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(raw()),
                          NGHTTP2_NO_ERROR, nullptr, 0);
  }

  void advance(Stream& any) override {
    auto& stream = static_cast<ServerStream&>(any);
    if (stream.closed) {
      if (stream.call != nullptr) std::exchange(stream.call, nullptr)->abandon();
      unread_replies_ -= stream.reply_size;
      if (stream.held_back) std::erase(held_back_, static_cast<std::uint64_t>(stream.id));
      count(stream, {});
      return forget(stream);
    }
    Status fine = stream.phase == Phase::fresh ? judge_head(stream) : Status();
    if (fine && stream.phase == Phase::receiving) fine = receive(stream);
    if (!fine) refuse(stream, fine.error());
    if (stream.streaming && stream.call != nullptr) carry_stream(stream);
    count(stream, stream.weigh());
    if (stream.peer_ended) return;
    if (stream.phase == Phase::receiving && !stream.patience) wait_for(stream, request_due(stream));
    if (stream.phase == Phase::answered && stream.exchange) open_window(stream, 0);
  }

  TimePoint request_due(const ServerStream& stream) const {
    return std::min(stream.arrival + stream.head.timeout,
                    last_heard() + settings().ping_after + settings().ping_timeout);
  }

  void wait_for(ServerStream& stream, TimePoint due) {
    if (!stream.patience) stream.patience = std::make_unique<Timer>([this, &stream] { on_overdue(stream); });
    stream.patience->start(loop().timers(), due);
  }

  void on_overdue(ServerStream& stream) {
    if (stream.peer_ended) return;
    if (stream.phase == Phase::answered) return reset(stream, NGHTTP2_NO_ERROR);
    if (request_due(stream) > loop().now()) return wait_for(stream, request_due(stream));
    refuse(stream, deadline_exceeded("the rest of the request did not come"));
  }

  // A caller that has its answer is told to stop sending. curl would then drop the answer, so plain HTTP's
  // callers first get time to finish.
  void on_ended_first(Stream& any) override {
    auto& stream = static_cast<ServerStream&>(any);
    stream.exchange ? wait_for(stream, loop().now() + kTimeToFinish) : reset(stream, NGHTTP2_NO_ERROR);
  }

  void refuse(ServerStream& stream, const Error& error) {
    sink_.report_refusal(stream.head.method, *remote(), error);
    respond(static_cast<std::uint64_t>(stream.id), error, nullptr);
  }

  Status judge_head(ServerStream& stream) {
    stream.phase = Phase::receiving;
    web::RequestHead& head = stream.head;
    if (!head.is_grpc() || head.verb != "POST") {
      stream.exchange = std::make_unique<web::Exchange>();
      if (!kServesPlainHttp) return unimplemented("this server was built without HTTP, and takes only gRPC");
      Status fine = stream.exchange->begin(head, sink_);
      const std::size_t limit = settings().max_message_size;
      if (fine && head.declared_size > limit) fine = stream.exchange->refuse_body(head.declared_size, limit);
      if (fine && head.expects_continue && !stream.peer_ended) {
        const HeaderList go_on = HeaderList().add_constant(":status", "100");
        nghttp2_submit_headers(raw(), NGHTTP2_FLAG_NONE, stream.id, nullptr, go_on.data(), go_on.size(),
                               nullptr);
      }
      return fine;
    }
    const auto method = sink_.describe(head.method);
    if (!method) return method.error();
    stream.streaming = method->streaming;
    return head.fault;
  }

  // Starts the call once it has all that it needs.
  Status receive(ServerStream& stream) {
    if (!stream.streaming) {
      if (Status valid = stream.exchange ? expect_body(stream) : expect_message(stream);
          !valid || !stream.peer_ended) {
        return valid;
      }
      // Reading must go on, since that is how room to send comes. So it is the handlers that wait.
      if (unread_replies_ != 0 && is_too_much(unread_replies_)) {
        if (!std::exchange(stream.held_back, true)) {
          held_back_.push_back(static_cast<std::uint64_t>(stream.id));
        }
        return {};
      }
    }
    detail::CallRequest call;
    call.id = static_cast<std::uint64_t>(stream.id);
    call.arrival = stream.arrival;
    call.may_start_in_drain = true;
    Status decoded = stream.exchange ? stream.exchange->decode(stream.head, stream.inbox.unread(),
                                                               settings().max_message_size, call)
                                     : decode(stream, call);
    if (decoded) {
      stream.phase = Phase::running;
      stream.call = sink_.accept(*this, call);
    }
    if (!stream.streaming) stop_input(stream);
    if (stream.exchange) stream.exchange->forget_request();
    return decoded;
  }

  Status expect_body(ServerStream& stream) {
    const std::size_t size = stream.inbox.unread().size();
    const std::size_t limit = settings().max_message_size;
    if (size > limit) return stream.exchange->refuse_body(size, limit);
    if (!stream.peer_ended) open_window(stream, size < kStreamWindow / 2 ? 0 : limit + 1);
    return {};
  }

  Status decode(ServerStream& stream, detail::CallRequest& call) {
    web::RequestHead& head = stream.head;
    const Result<Received> message =
        stream.streaming ? Received() : take_only_message(stream, head.grpc_encoding);
    if (!message) return message.error();
    auto extras = head.metadata.take(message->gzipped);
    if (!extras) return extras.error();
    call.method = head.method;
    call.shape = stream.streaming ? detail::Shape::duplex : detail::Shape::unary;
    call.message = {message->bytes};
    call.extras = std::move(*extras);
    call.timeout = head.timeout;
    call.caller = head.caller;
    stream.may_gzip = stream.streaming && head.reads_gzip();
    return {};
  }

  void carry_stream(ServerStream& stream) {
    if (!stream.head_submitted && !stream.outbox.empty()) {
      const Metadata& early = stream.call->metadata_for_head();
      submit_head(stream, early.check() ? std::span(early.entries()) : std::span<const Metadata::Entry>());
    }
    detail::StreamCore& core = *stream.call->open_stream();
    if (const Status carried = exchange_messages(stream, stream.head.grpc_encoding, core); !carried) {
      stop_input(stream);
      return core.abort(carried.error());
    }
    if (stream.peer_ended && stream.inbox.empty() && !stream.ignore_input) core.receive_end();
  }

  void respond(std::uint64_t id, const Result<Buffer>& outcome, const detail::Extras* extras) override {
    ServerStream& stream = *find_call(id);
    stream.call = nullptr;
    stream.phase = Phase::answered;
    if (stream.patience) stream.patience->cancel();
    if (stream.closed) return;
    if (stream.exchange) {
      answer_plainly(stream, stream.exchange->respond(outcome, extras, settings().gzip));
    } else if (outcome && extras != nullptr && !extras->attachment.empty()) {
      answer(stream, detail::native_only("attachments"), nullptr);
    } else {
      answer(stream, outcome, extras);
    }
    stop_input(stream);
    if (!stream.streaming) unread_replies_ += stream.reply_size = stream.outbox.size();
    count(stream, stream.weigh());
    close_outbox(stream);
  }

  void answer_plainly(ServerStream& stream, const web::Response& response) {
    const fmt::format_int status(response.status);
    const fmt::format_int size(response.body.size());
    HeaderList head;
    head.add(":status", status.c_str())
        .add("content-type", response.content_type)
        .add("content-length", size.c_str())
        .add(response.headers);
    if (stream.head.verb != "HEAD") queue_bytes(stream, response.body);
    const nghttp2_data_provider body = outbox_reader();
    nghttp2_submit_response(raw(), stream.id, head.data(), head.size(), &body);
  }

  void answer(ServerStream& stream, const Result<Buffer>& outcome, const detail::Extras* extras) {
    static const detail::Extras kNone;
    const detail::Extras& beside = extras != nullptr ? *extras : kNone;
    if (outcome && !stream.streaming) {
      stream.may_gzip = stream.head.reads_gzip() && beside.gzip.value_or(settings().gzip);
      queue_message(stream, *outcome, beside.gzip);
    }
    if (!outcome || !beside.late_metadata().empty()) make_trailers(stream, outcome, beside.late_metadata());
    if (stream.head_submitted) return;
    if (outcome || !stream.outbox.empty() || !beside.early_metadata().empty()) {
      return submit_head(stream, beside.early_metadata());
    }
    const HeaderList all = head_of(stream).add(stream.trailers);
    nghttp2_submit_response(raw(), stream.id, all.data(), all.size(), nullptr);
  }

  static void make_trailers(ServerStream& stream, const Result<Buffer>& outcome,
                            std::span<const Metadata::Entry> metadata) {
    const Code code = outcome ? Code::ok : outcome.error().code();
    stream.trailers.emplace_back("grpc-status", std::to_string(static_cast<int>(code)));
    if (!outcome) stream.trailers.emplace_back("grpc-message", encode_text(outcome.error().message()));
    // A caller that sent no trace has no other way to find its call in the log.
    if (!outcome && outcome.error().trace() && !stream.head.caller.valid()) {
      stream.trailers.emplace_back("roost-trace", outcome.error().trace().to_string());
    }
    for (const Metadata::Entry& entry : metadata) {
      if (entry.first == detail::kDetailsKey && !detail::details_fit(entry.second, code)) continue;
      web::append_headers(stream.trailers, {&entry, 1});
    }
  }

  static HeaderList head_of(const ServerStream& stream) {
    HeaderList head;
    head.add_constant(":status", "200").add_constant("content-type", "application/grpc");
    // Only a caller that compresses has a use for it.
    if (stream.head.grpc_accepts_gzip || stream.head.grpc_encoding != web::Encoding::identity) {
      head.add_constant("grpc-accept-encoding", "identity,gzip");
    }
    if (stream.may_gzip) head.add_constant("grpc-encoding", "gzip");
    return head;
  }

  void submit_head(ServerStream& stream, std::span<const Metadata::Entry> metadata) {
    stream.head_submitted = true;
    std::vector<web::Header> own;
    web::append_headers(own, metadata);
    HeaderList head = head_of(stream);
    head.add(own);
    const nghttp2_data_provider body = outbox_reader();
    nghttp2_submit_response(raw(), stream.id, head.data(), head.size(), &body);
  }

  bool submit_trailers(Stream& any) override {
    const auto& stream = static_cast<ServerStream&>(any);
    if (stream.exchange) return false;
    HeaderList trailers;
    stream.trailers.empty() ? trailers.add_constant("grpc-status", "0") : trailers.add(stream.trailers);
    return nghttp2_submit_trailer(raw(), stream.id, trailers.data(), trailers.size()) == 0;
  }

  void on_shut(const Error& /*reason*/) override {
    for (const auto& stream : take_streams()) {
      if (detail::InboundCall* call = static_cast<ServerStream&>(*stream).call) call->abandon();
    }
  }

  void send_end(std::uint64_t /*id*/) override {}  // A handler's stream ends with its answer.
  detail::StreamOutlet* outlet() override { return this; }
  const std::shared_ptr<Remote>& remote() const override { return far_end(); }

  detail::CallSink& sink_;
  Drain drain_ = Drain::none;
  Weight weight_;
  std::size_t unread_replies_ = 0;
  std::deque<std::uint64_t> held_back_;
};

}  // namespace

std::shared_ptr<detail::Connection> serve(Hookup hookup) {
  return Conduit::open<ServerSession>(std::move(hookup));
}

}  // namespace roost::grpc
