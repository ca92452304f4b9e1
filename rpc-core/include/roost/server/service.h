#pragma once

#include <string_view>
#include <vector>

#include "roost/call/codec.h"
#include "roost/call/context.h"
#include "roost/io/asio.h"

namespace roost {

class Service;

namespace detail {

// A call as the typed edge of a handler sees it.
class Invocation : public WorkerContext {
 public:
  virtual const Message& request() const = 0;
  // What the handler returned. Neither sends anything yet, so a worker may call them.
  virtual void set_reply(const Message& reply) = 0;
  virtual void set_error(const Error& error) = 0;
  // Records that the service overrides neither form of the method.
  virtual void set_unimplemented() = 0;

  template <class Response>
  void set_result(const Result<Response>& result) {
    result ? set_reply(*result) : set_error(result.error());
  }

 protected:
  using WorkerContext::WorkerContext;
  ~Invocation() = default;
};

// One method of a service, with its types erased.
struct Handler {
  Method method;
  const Message* request_prototype;
  // Gives an invalid awaitable if the service has no coroutine for the method.
  asio::awaitable<void> (*on_loop)(Service&, Invocation&);
  void (*on_worker)(Service&, Invocation&);
};

template <class Response>
asio::awaitable<void> collect(Reply<Response> reply, Invocation& call) {
  call.set_result(co_await std::move(reply));
}

template <class Base, class Request, class Response,
          Reply<Response> (Base::*Coroutine)(Context&, const Request&),
          Result<Response> (Base::*Plain)(WorkerContext&, const Request&)>
Handler make_handler(Method method) {
  return {method, &Request::default_instance(),
          [](Service& service, Invocation& call) {
            auto reply =
                (static_cast<Base&>(service).*Coroutine)(call, static_cast<const Request&>(call.request()));
            return reply.valid() ? collect(std::move(reply), call) : asio::awaitable<void>();
          },
          [](Service& service, Invocation& call) {
            call.set_result(
                (static_cast<Base&>(service).*Plain)(call, static_cast<const Request&>(call.request())));
          }};
}

// The body of a plain handler that has not been overridden.
Error not_overridden(WorkerContext& context);

struct ServiceDescription {
  std::string_view interface;
  std::vector<Handler> handlers;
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
