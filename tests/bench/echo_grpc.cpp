// gRPC at its fastest on one core: completion queues, each polled by the only thread that uses it.
#include <grpcpp/grpcpp.h>

#include <fstream>
#include <list>
#include <optional>

#include "echo.grpc.pb.h"
#include "harness.h"

namespace bench {
namespace {

constexpr int kLargestMessage = 64 << 20;
constexpr int kRequestsAwaited = 512;

// The file that one of Roost's TLS variables names. Empty if it is not set.
std::string pem_from(const char* variable) {
  const char* path = std::getenv(variable);
  std::ifstream file(path != nullptr ? path : "");
  return {std::istreambuf_iterator<char>(file), {}};
}

std::shared_ptr<grpc::ServerCredentials> server_credentials() {
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({pem_from("ROOST_TLS_KEY"), pem_from("ROOST_TLS_CERTIFICATE")});
  return tls.pem_key_cert_pairs.front().private_key.empty() ? grpc::InsecureServerCredentials()
                                                            : grpc::SslServerCredentials(tls);
}

std::shared_ptr<grpc::ChannelCredentials> channel_credentials() {
  const grpc::SslCredentialsOptions tls{pem_from("ROOST_TLS_CA"), {}, {}};
  return tls.pem_root_certs.empty() ? grpc::InsecureChannelCredentials() : grpc::SslCredentials(tls);
}

class Tag {
 public:
  virtual ~Tag() = default;
  virtual void proceed(bool ok) = 0;
};

// One stream. The hint lets gRPC gather its writes, as Roost does.
class Repeater final : public Tag {
 public:
  Repeater(Echo::AsyncService& service, grpc::ServerCompletionQueue& queue) {
    service.RequestRepeat(&context_, &request_, &writer_, &queue, &queue, this);
  }

  void proceed(bool ok) override {
    grpc::WriteOptions options;
    if (std::exchange(headers_sent_, true)) {
      options.set_buffer_hint();  // On the first, it would hold them back.
    }
    if (ok) writer_.Write(request_, options, this);
  }

 private:
  grpc::ServerContext context_;
  grpc::ServerAsyncWriter<Blob> writer_{&context_};
  bool headers_sent_ = false;
  Blob request_;
};

// One request slot, used again and again.
class Slot final : public Tag {
 public:
  Slot(Echo::AsyncService& service, grpc::ServerCompletionQueue& queue) : service_(service), queue_(queue) {
    await();
  }

  void proceed(bool ok) override {
    if (answered_ || !ok) return await();
    answered_ = true;
    Blob reply;
    reply.set_data(request_.data());
    writer_->Finish(reply, grpc::Status::OK, this);
  }

 private:
  void await() {
    answered_ = false;
    writer_.reset();
    context_.emplace();
    writer_.emplace(&*context_);
    service_.RequestSay(&*context_, &request_, &*writer_, &queue_, &queue_, this);
  }

  Echo::AsyncService& service_;
  grpc::ServerCompletionQueue& queue_;
  std::optional<grpc::ServerContext> context_;
  std::optional<grpc::ServerAsyncResponseWriter<Blob>> writer_;
  Blob request_;
  bool answered_ = false;
};

int serve(std::uint16_t port) {
  Echo::AsyncService service;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:" + std::to_string(port), server_credentials());
  builder.SetMaxReceiveMessageSize(kLargestMessage);
  builder.AddChannelArgument(GRPC_ARG_MINIMAL_STACK, 1);
  builder.RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  if (!server) return 1;
  Repeater repeater(service, *queue);
  std::list<Slot> slots;
  for (int index = 0; index < kRequestsAwaited; ++index) slots.emplace_back(service, *queue);
  void* tag = nullptr;
  for (bool ok = false; queue->Next(&tag, &ok);) static_cast<Tag*>(tag)->proceed(ok);
  return 0;
}

std::unique_ptr<Echo::Stub> connect(std::uint16_t port) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // A connection of its own.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // The minimal stack, which would otherwise drop the deadline that every contestant must keep.
  arguments.SetInt(GRPC_ARG_MINIMAL_STACK, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_DEADLINE_CHECKS, 1);
  arguments.SetMaxReceiveMessageSize(kLargestMessage);
  arguments.SetSslTargetNameOverride("bench.Echo");
  return Echo::NewStub(
      grpc::CreateCustomChannel("ipv4:127.0.0.1:" + std::to_string(port), channel_credentials(), arguments));
}

void set_deadline(grpc::ClientContext& context) {
  context.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
}

struct AsyncCall {
  void start(const Blob& request, grpc::CompletionQueue& queue) {
    reader.reset();
    set_deadline(context.emplace());
    reader = stub->AsyncSay(&*context, request, &queue);
    reader->Finish(&reply, &status, this);
  }

  Echo::Stub* stub = nullptr;
  Clock::time_point began = Clock::now();
  std::optional<grpc::ClientContext> context;
  std::unique_ptr<grpc::ClientAsyncResponseReader<Blob>> reader;
  Blob reply;
  grpc::Status status;
};

void drive(const Workload& workload, Tally& tally) {
  Blob request;
  request.set_data(workload.payload);
  std::vector<std::unique_ptr<Echo::Stub>> stubs(workload.connections);
  for (auto& stub : stubs) stub = connect(workload.port);

  if (workload.style == "sync") {
    return run_blocking_callers(workload, tally, [&](std::size_t connection, Tally& own) {
      Blob reply;
      for (Clock::time_point began = Clock::now();;) {
        grpc::ClientContext context;
        set_deadline(context);
        const bool ok = stubs[connection]->Say(&context, request, &reply).ok();
        if (!own.record(began, ok && reply.data() == request.data())) return;
      }
    });
  }
  if (workload.style == "stream") {
    grpc::ClientContext context;
    const auto stream = stubs.front()->Repeat(&context, request);
    Blob reply;
    Clock::time_point began = Clock::now();
    for (bool going = true; going;) {
      going = tally.record(began, stream->Read(&reply) && reply.data() == request.data());
    }
    return context.TryCancel();
  }
  grpc::CompletionQueue queue;
  std::vector<AsyncCall> calls(workload.connections * workload.in_flight_each);
  for (std::size_t index = 0; index < calls.size(); ++index) {
    calls[index].stub = stubs[index % stubs.size()].get();
    calls[index].start(request, queue);
  }
  void* tag = nullptr;
  bool ok = false;
  for (std::size_t open = calls.size(); open > 0 && queue.Next(&tag, &ok);) {
    AsyncCall& call = *static_cast<AsyncCall*>(tag);
    if (tally.record(call.began, call.status.ok() && call.reply.data() == request.data())) {
      call.start(request, queue);
    } else {
      --open;
    }
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_contestant(argc, argv, {"async", "sync", "stream"}, bench::serve, bench::drive);
}
