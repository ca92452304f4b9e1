// The server of echo-grpc: one completion queue, polled by the only thread that uses it.
#include <list>
#include <optional>

#include "grpc_setup.h"
#include "harness.h"
#include "messages.h"

namespace bench {
namespace {

constexpr int kRequestsAwaited = 512;
constexpr int kIdleWorkers = 16;

class Tag {
 public:
  virtual ~Tag() = default;
  virtual void proceed(bool ok) = 0;
};

// Each of these three serves one stream, which is all that a run opens.
class Repeater final : public Tag {
 public:
  Repeater(Echo::AsyncService& service, grpc::ServerCompletionQueue& queue) {
    service.RequestRepeat(&context_, &request_, &writer_, &queue, &queue, this);
  }

  void proceed(bool ok) override {
    if (ok) writer_.Write(request_, gathered(std::exchange(headers_sent_, true)), this);
  }

 private:
  grpc::ServerContext context_;
  grpc::ServerAsyncWriter<Blob> writer_{&context_};
  bool headers_sent_ = false;
  Blob request_;
};

class Collector final : public Tag {
 public:
  Collector(Echo::AsyncService& service, grpc::ServerCompletionQueue& queue) {
    service.RequestCollect(&context_, &reader_, &queue, &queue, this);
  }

  void proceed(bool ok) override {
    if (finished_) return;
    finished_ = !ok;
    if (finished_) return reader_.Finish(total_, grpc::Status::OK, this);
    if (std::exchange(reading_, true)) {
      if (total_.calls() == 0) first_ = request_;
      if (same(request_, first_)) total_.set_calls(total_.calls() + 1);
    }
    reader_.Read(&request_, this);
  }

 private:
  grpc::ServerContext context_;
  grpc::ServerAsyncReader<Total, Blob> reader_{&context_};
  bool reading_ = false;
  bool finished_ = false;
  Blob first_;
  Blob request_;
  Total total_;
};

class Chatter final : public Tag {
 public:
  Chatter(Echo::AsyncService& service, grpc::ServerCompletionQueue& queue) {
    service.RequestChat(&context_, &stream_, &queue, &queue, this);
  }

  void proceed(bool ok) override {
    if (!ok) return;
    reading_ = !reading_;
    if (reading_) return stream_.Read(&request_, this);
    stream_.Write(request_, gathered(gathering_.value_or(false)), this);
    if (!gathering_) gathering_ = context_.client_metadata().contains(kPipelined);
  }

 private:
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<Blob, Blob> stream_{&context_};
  bool reading_ = false;
  std::optional<bool> gathering_;
  Blob request_;
};

// One request slot, used again and again.
template <class Message>
class Slot final : public Tag {
 public:
  Slot(Echo::AsyncService& service, grpc::ServerCompletionQueue& queue) : service_(service), queue_(queue) {
    await();
  }

  void proceed(bool ok) override {
    if (answered_ || !ok) return await();
    answered_ = true;
    Message reply;
    copy(request_, reply);
    writer_->Finish(reply, grpc::Status::OK, this);
  }

 private:
  void await() {
    answered_ = false;
    writer_.reset();
    context_.emplace();
    writer_.emplace(&*context_);
    if constexpr (std::is_same_v<Message, Order>) {
      service_.RequestPlace(&*context_, &request_, &*writer_, &queue_, &queue_, this);
    } else {
      service_.RequestSay(&*context_, &request_, &*writer_, &queue_, &queue_, this);
    }
  }

  Echo::AsyncService& service_;
  grpc::ServerCompletionQueue& queue_;
  std::optional<grpc::ServerContext> context_;
  std::optional<grpc::ServerAsyncResponseWriter<Message>> writer_;
  Message request_;
  bool answered_ = false;
};

template <class Message>
int serve_from_queue(grpc::ServerBuilder& builder) {
  Echo::AsyncService service;
  builder.RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  if (!server) return 1;
  Repeater repeater(service, *queue);
  Collector collector(service, *queue);
  Chatter chatter(service, *queue);
  std::list<Slot<Message>> slots;
  for (int index = 0; index < kRequestsAwaited; ++index) slots.emplace_back(service, *queue);
  void* tag = nullptr;
  for (bool ok = false; queue->Next(&tag, &ok);) static_cast<Tag*>(tag)->proceed(ok);
  return 0;
}

class PoolEchoer final : public Echo::Service {
  grpc::Status Say(grpc::ServerContext* /*context*/, const Blob* request, Blob* reply) override {
    copy(*request, *reply);
    return grpc::Status::OK;
  }
};

int serve_from_pool(grpc::ServerBuilder& builder) {
  PoolEchoer service;
  builder.RegisterService(&service);
  // With the default of two, it keeps ending threads and starting others.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kIdleWorkers);
  const auto server = builder.BuildAndStart();
  if (server) server->Wait();
  return 1;
}

}  // namespace

int serve_grpc(std::uint16_t port) {
  grpc::ServerBuilder builder;
  configure(builder, port);
  if (is_set("BENCH_POOL")) return serve_from_pool(builder);
  return is_set("BENCH_NESTED") ? serve_from_queue<Order>(builder) : serve_from_queue<Blob>(builder);
}

}  // namespace bench
