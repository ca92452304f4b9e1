#pragma once

#include <string>
#include <vector>

#include "roost/call/context.h"
#include "roost/call/streams.h"

namespace google::protobuf {
class ServiceDescriptor;
}

namespace roost {

class Service;

namespace detail {

// A call as the typed edge of a handler sees it.
class Invocation : public WorkerContext {
 public:
  // `M` is the method's request type, or std::string for an untyped one.
  template <class M>
  const M& request() const {
    if constexpr (std::is_same_v<M, std::string>) {
      return raw_request();
    } else {
      return static_cast<const M&>(typed_request());
    }
  }
  virtual StreamCore& stream() = 0;

  // What the handler returned. Nothing is sent yet, so a worker may call them.
  template <class Response>
  void set_result(const Result<Response>& result) {
    result ? set_reply(encode(*result, message_limit())) : set_error(result.error());
  }
  void set_result(const Status& status) { status ? set_reply(Buffer()) : set_error(status.error()); }
  // Records that the service overrides neither form of the method.
  virtual void set_unimplemented() = 0;

 protected:
  using WorkerContext::WorkerContext;
  ~Invocation() = default;

  virtual const Message& typed_request() const = 0;
  virtual const std::string& raw_request() const = 0;
  virtual std::size_t message_limit() const = 0;
  virtual void set_reply(Result<Buffer>&& reply) = 0;
  virtual void set_error(const Error& error) = 0;
};

// One method of a service, with its types erased.
struct Handler {
  Method method;  // A name that ends in its slash stands for every method of the interface.
  Shape shape;
  const Message* request_prototype;  // Null if untyped.
  // Gives an invalid awaitable if the service has no coroutine for the method.
  asio::awaitable<void> (*on_loop)(Service&, Invocation&);
  void (*on_worker)(Service&, Invocation&);
};

template <class Outcome>
asio::awaitable<void> await_into(Invocation& call, asio::awaitable<Outcome> handler) {
  call.set_result(co_await std::move(handler));
}

template <class Outcome>
asio::awaitable<void> collect(Invocation& call, asio::awaitable<Outcome> handler) {
  return handler.valid() ? await_into(call, std::move(handler)) : asio::awaitable<void>();
}

// The body of a plain handler that has not been overridden.
Error not_overridden(WorkerContext& context);

struct ServiceDescription {
  std::string interface;
  std::vector<Handler> handlers;
  // Generated code names its file's descriptor here, so that the linker keeps it.
  const void* linked_file = nullptr;
  // Without one, it is looked for among the program's generated schemas.
  const google::protobuf::ServiceDescriptor* schema = nullptr;
  std::vector<std::string> streaming_methods{};  // Of an untyped service.
};

}  // namespace detail

// The base of every generated service class. Handlers run on several threads at once.
class Service {
 public:
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  virtual ~Service() = default;

  // A friend, so that no method's name can hide it.
  friend const detail::ServiceDescription& description_of(const Service& service) {
    return service.description_;
  }

 protected:
  explicit Service(detail::ServiceDescription description) : description_(std::move(description)) {}

 private:
  detail::ServiceDescription description_;
};

}  // namespace roost
