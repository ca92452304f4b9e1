#include "http1/server.h"

#include <fmt/compile.h>

#include <boost/beast/http/status.hpp>

#include "call/conduit.h"
#include "call/serving_only.h"
#include "http1/request_reader.h"
#include "web/exchange.h"

namespace roost::http1 {
namespace {

constexpr std::size_t kReadSize = std::size_t{64} << 10;
constexpr std::size_t kLeastRead = std::size_t{4} << 10;
constexpr unsigned kRequestTimeout = 408;

class ServerConnection final : public detail::ServingOnly<Conduit>, private detail::Responder {
 public:
  explicit ServerConnection(Hookup& hookup) : ServingOnly(hookup), sink_(hookup.sink) {}

  bool has_calls() const override { return request_ != nullptr; }

  void drain() override {
    last_request_ = true;
    settle_later();
  }

 private:
  // All of a connection that an idle one does without.
  struct Request {
    Request(std::size_t body_limit, TimePoint now) : reader(body_limit), arrival(now) {}

    RequestReader reader;
    TimePoint arrival;
    web::Exchange exchange;
    std::optional<Status> verdict;  // On its head.
    detail::InboundCall* call = nullptr;
    bool answered = false;
  };

  void on_start() override { stream().watch_for_death(settings().ping_after, settings().ping_timeout); }

  std::span<char> input_room() override {
    input_.reserve(input_.spare().size() < kLeastRead ? kReadSize : kLeastRead);
    return input_.spare();
  }

  void take_input(std::size_t count) override {
    input_.commit(count);
    if (count == 0) input_.trim();
  }

  // Reading goes on during a call, since that is how its caller's leaving shows.
  bool stalled() const override { return input_.size() >= kReadSize && (running() || congested()); }
  bool waits_for_peer() const override { return !running() && !congested(); }
  bool running() const { return request_ && request_->call != nullptr; }

  std::size_t unfinished_input() const override {
    return input_.weight() + (request_ && !running() ? request_->reader.weight() : 0);
  }

  bool deliver_input() override {
    serve_requests();
    return true;
  }

  void on_progress() override {
    serve_requests();
    write_output();
  }

  void serve_requests() {
    if (request_ && request_->answered) request_.reset();
    while (reading() && !closing_soon() && !running() && !congested() && !input_.empty() && read_request()) {
      if (output().size() >= kReadSize) write_output();
    }
    input_.trim();
    if (last_request_ && !request_ && input_.empty()) {
      close_when_flushed(transport_error("the server is shutting down"));
    }
    if (is_open() && due() < timer_due_) set_timer(timer_due_ = due());
  }

  // False if it needs more input.
  bool read_request() {
    if (!request_) request_ = std::make_unique<Request>(settings().max_message_size, input_arrival());
    Request& request = *request_;
    if (const auto fault = request.reader.read(input_)) {
      loop().log().warn("closing the connection with {}: {}", remote_address(), fault->error.message());
      send_last(web::failure_response(fault->error, fault->status));
      return false;
    }
    if (!request.reader.got_some()) request_.reset();
    if (!request_ || !request.reader.is_header_done()) return false;
    const bool head_is_new = !request.verdict;
    if (head_is_new) judge_head(request);
    if (request.reader.is_done() && !request.answered) start(request);
    const bool advanced = head_is_new || request.reader.is_done();
    if (request.answered) request_.reset();
    return advanced;
  }

  void judge_head(Request& request) {
    if (handshaking()) establish();
    if (events() != nullptr) events()->read(last_heard());
    request.verdict = request.exchange.begin(request.reader.head(), sink_);
    if (!request.reader.expects_continue() || request.reader.is_done()) return;
    if (*request.verdict) return output().append("HTTP/1.1 100 Continue\r\n\r\n");
    last_request_ = true;  // Its body may or may not follow, so what comes next cannot be read.
    start(request);
  }

  void start(Request& request) {
    web::RequestHead& head = request.reader.head();
    detail::CallRequest call;
    call.arrival = request.arrival;
    call.may_start_in_drain = true;
    const Status decoded = *request.verdict ? request.exchange.decode(head, request.reader.body(),
                                                                      settings().max_message_size, call)
                                            : *request.verdict;
    if (decoded) {
      request.call = sink_.accept(*this, call);
    } else {
      sink_.report_refusal(head.method, *remote(), decoded.error());
      respond(0, decoded.error(), nullptr);
    }
    request.reader.forget_body();
    request.exchange.forget_request();
  }

  void respond(std::uint64_t /*id*/, const Result<Buffer>& outcome, const detail::Extras* extras) override {
    const web::Response response = request_->exchange.respond(outcome, extras, settings().gzip);
    last_request_ || !request_->reader.keep_alive() ? send_last(response) : send(response, "keep-alive");
    request_->answered = true;
    if (std::exchange(request_->call, nullptr) == nullptr) return;
    answered_at_ = loop().now();
    settle_later();
  }

  void send(const web::Response& response, std::string_view connection) {
    namespace http = boost::beast::http;
    const auto reason = http::obsolete_reason(http::int_to_status(response.status));
    fmt::memory_buffer head;
    fmt::format_to(
        fmt::appender(head),
        FMT_COMPILE("HTTP/1.1 {} {}\r\ncontent-type: {}\r\ncontent-length: {}\r\nconnection: {}\r\n"),
        response.status, std::string_view(reason.data(), reason.size()), response.content_type,
        response.body.size(), connection);
    for (const auto& [name, value] : response.headers) {
      fmt::format_to(fmt::appender(head), "{}: {}\r\n", name, value);
    }
    head.append(std::string_view("\r\n"));
    output().append({head.data(), head.size()});
    if (!request_ || request_->reader.head().verb != "HEAD") output().append(response.body);
    if (events() != nullptr) events()->wrote();
  }

  void send_last(const web::Response& response) {
    send(response, "close");
    close_when_flushed(transport_error("its last request was answered"));
  }

  // When a caller that stays as silent as it is will be dropped.
  TimePoint due() {
    if (running() || congested()) return TimePoint::max();
    const TimePoint active = std::max(last_heard(), answered_at_);
    if (!request_) return active + settings().http_idle_timeout;
    if (!request_->reader.is_header_done()) {
      return std::max(request_->arrival, answered_at_) + settings().connect_timeout;
    }
    return active + settings().ping_after + settings().ping_timeout;
  }

  void on_timer() override {
    timer_due_ = due();
    if (timer_due_ == TimePoint::max() || closing_soon()) return;
    if (timer_due_ > loop().now()) return set_timer(timer_due_);
    if (!request_) return close_when_flushed(transport_error("it was no longer used"));
    send_last(
        web::failure_response(deadline_exceeded("the rest of the request did not come"), kRequestTimeout));
  }

  void say_goodbye(const Error& reason) override {
    if (closing_soon() || (is_open() && (!request_ || request_->answered))) return;
    send(web::failure_response(
             reason.with_execution(running() ? Execution::may_have_run : Execution::did_not_run)),
         "close");
  }

  void on_shut(const Error& /*reason*/) override {
    if (running()) std::exchange(request_->call, nullptr)->abandon();
  }

  detail::StreamOutlet* outlet() override { return nullptr; }
  const std::shared_ptr<Remote>& remote() const override { return far_end(); }

  detail::CallSink& sink_;
  Buffer input_;
  std::unique_ptr<Request> request_;
  bool last_request_ = false;
  TimePoint answered_at_;
  TimePoint timer_due_ = TimePoint::max();
};

}  // namespace

std::shared_ptr<detail::Connection> serve(Hookup hookup) {
  return Conduit::open<ServerConnection>(std::move(hookup));
}

}  // namespace roost::http1
