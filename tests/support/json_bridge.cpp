#include "support/json_bridge.h"

#include <google/protobuf/util/json_util.h>
#include <sys/socket.h>

#include <boost/beast/core/detail/base64.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/text.h"
#include "call/error_details.h"
#include "io/acceptor.h"
#include "io/worker_pool.h"
#include "native/connection.h"
#include "roost/v1/errors.pb.h"
#include "support/sockets.h"

namespace roost::test {
namespace {

namespace base64 = boost::beast::detail::base64;
namespace http = boost::beast::http;
namespace pb = google::protobuf;

std::string encoded(const std::string& bytes) {
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::string decoded(const std::string& text) {
  std::string bytes(text.size(), '\0');
  bytes.resize(base64::decode(bytes.data(), text.data(), text.size()).first);
  return bytes;
}

std::unique_ptr<pb::Message> make(const pb::Descriptor* type) {
  return std::unique_ptr<pb::Message>(pb::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

Error error_in(const std::string& json) {
  v1::HttpError body;
  if (!pb::util::JsonStringToMessage(json, &body).ok()) return internal("not an error's body: " + json);
  auto code = Code::unauthenticated;
  while (code != Code::cancelled && lower_case(to_string(code)) != body.code()) {
    code = static_cast<Code>(static_cast<int>(code) - 1);
  }
  const std::map<std::string, Execution> executions{{"did_not_run", Execution::did_not_run},
                                                    {"may_have_run", Execution::may_have_run},
                                                    {"ran", Execution::ran}};
  std::vector<ErrorDetail> details;
  for (const auto& detail : body.details()) details.push_back({detail.type(), decoded(detail.value())});
  return Error(code, body.message(), executions.at(body.execution())).with_details(details);
}

class Call final : public detail::InboundCall {
 public:
  Call(detail::Responder& responder, const detail::CallRequest& request)
      : responder_(&responder),
        id_(request.id),
        method_(request.method),
        deadline_(request.arrival + request.timeout),
        extras_(request.extras) {
    detail::decode(request.message, bytes_);
    std::string name = method_;
    std::replace(name.begin(), name.end(), '/', '.');
    schema_ = pb::DescriptorPool::generated_pool()->FindMethodByName(name);
  }

  // On a worker.
  void exchange(const Endpoint& server) {
    {
      const std::scoped_lock lock(mutex_);
      if (responder_ == nullptr) return;
      socket_ = Socket::connect(server);
    }
    socket_.send(request_text());
    const std::string text = socket_.receive_all();
    http::response_parser<http::string_body> parser;
    parser.header_limit(1 << 20);
    parser.body_limit(text.size());
    parser.eager(true);
    boost::beast::error_code error;
    parser.put(asio::buffer(text), error);
    if (parser.is_done()) read(parser.get());
  }

  void finish() {
    if (responder_ != nullptr) responder_->respond(id_, outcome_, &reply_extras_);
  }

  void abandon() override {
    const std::scoped_lock lock(mutex_);
    responder_ = nullptr;
    shutdown(socket_.descriptor(), SHUT_RDWR);
  }
  detail::StreamCore* open_stream() override { return nullptr; }
  const Metadata& metadata_for_head() override { return reply_extras_.metadata; }

 private:
  std::string request_text() const {
    std::string body = "{}";
    if (schema_ != nullptr) {
      const auto request = make(schema_->input_type());
      body.clear();
      if (!request->ParseFromString(bytes_) || !pb::util::MessageToJsonString(*request, &body).ok()) {
        body = "not a message";
      }
    }
    std::string head = fmt::format(
        "POST /{} HTTP/1.1\r\nHost: lab\r\nConnection: close\r\nContent-Type: "
        "application/json\r\nContent-Length: {}\r\n",
        method_, body.size());
    const Duration left = clamp_wait(deadline_ - Clock::now());
    if (!is_forever(left)) {
      head += fmt::format("Connect-Timeout-Ms: {}\r\n",
                          std::chrono::ceil<std::chrono::milliseconds>(left).count());
    }
    for (const auto& [key, value] : (extras_ ? *extras_ : reply_extras_).metadata.entries()) {
      head += fmt::format("{}: {}\r\n", key, key.ends_with("-bin") ? encoded(value) : value);
    }
    return fmt::format("{}\r\n{}", head, body);
  }

  void read(const http::response<http::string_body>& response) {
    for (const auto& field : response) {
      std::string key(field.name_string());
      const std::string value(field.value());
      if (key.starts_with("trailer-")) key.erase(0, key.find('-') + 1);
      if (!Metadata::is_reserved(key)) {
        reply_extras_.metadata.add(key, key.ends_with("-bin") ? decoded(value) : value);
      }
    }
    if (response.result() != http::status::ok) {
      const Error error = error_in(response.body());
      outcome_ = error.details().empty() ? error : detail::pack_details(error, reply_extras_.metadata);
    } else if (const auto reply = make(schema_->output_type());
               pb::util::JsonStringToMessage(response.body(), reply.get()).ok()) {
      outcome_ = Buffer::copy_of(reply->SerializeAsString());
    }
  }

  std::mutex mutex_;
  detail::Responder* responder_;
  std::uint64_t id_;
  std::string method_;
  const pb::MethodDescriptor* schema_;
  std::string bytes_;
  TimePoint deadline_;
  detail::Rare<detail::Extras> extras_;
  Socket socket_;
  Result<Buffer> outcome_ =
      Error(Code::unavailable, "the bridge got no valid response", Execution::may_have_run);
  detail::Extras reply_extras_;
};

}  // namespace

class JsonBridge::State final : private detail::CallSink, private detail::Connection::Observer {
 public:
  explicit State(Endpoint server) : server_(std::move(server)) { acceptor_->start(); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    acceptor_->close();
    loops_[0].run_and_wait([] {});
    loops_[0].run_and_wait([this] {
      for (const auto& connection : std::exchange(connections_, {})) {
        connection->close(unavailable("the bridge has gone"));
      }
      acceptor_.reset();
    });
    workers_.reset();
    loops_.stop();
  }

  const Endpoint& address() const { return address_; }

 private:
  void adopt(EventLoop& loop, std::unique_ptr<ByteStream> stream) {
    connections_.push_back(native::open(
        {loop, settings_, *this, *this, std::move(stream), Side::acceptor, loop.now() + kLongestWait}));
  }

  detail::InboundCall* accept(detail::Responder& responder, const detail::CallRequest& request) override {
    const auto call = std::make_shared<Call>(responder, request);
    workers_->submit([this, call] {
      call->exchange(server_);
      loops_[0].post([call] { call->finish(); });
    });
    return call.get();
  }

  void report_refusal(std::string_view /*method*/, const Remote& /*remote*/,
                      const Error& /*error*/) override {}
  Result<detail::MethodInfo> describe(std::string_view /*method*/) const override { return {}; }
  bool takes_calls() const override { return true; }
  void on_closed(detail::Connection& /*connection*/, const Error& /*reason*/) override {}

  const Endpoint server_;
  const ConnectionSettings settings_;
  LoopGroup loops_{1, Log(), {}};
  std::shared_ptr<Acceptor> acceptor_ =
      std::make_shared<Acceptor>(loops_, settings_.socket, std::bind_front(&State::adopt, this));
  const Endpoint address_ = *acceptor_->listen({"127.0.0.1", 0}, 64);
  std::vector<std::shared_ptr<detail::Connection>> connections_;
  std::optional<WorkerPool> workers_{std::in_place, 16, 100'000};
};

JsonBridge::JsonBridge(Endpoint server) : state_(std::make_unique<State>(std::move(server))) {}
JsonBridge::~JsonBridge() = default;
const Endpoint& JsonBridge::address() const { return state_->address(); }

}  // namespace roost::test
