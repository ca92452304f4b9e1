#pragma once

#include "roost/call/context.h"
#include "roost/io/asio.h"

// Interceptors see every call of every shape, and run on its event loop, on several threads at once.
// `before` runs in the order they were added, and `after` in reverse for each whose `before` was called.
// An error from `before` ends the call as not run.
namespace roost {

class ServerInterceptor {
 public:
  virtual ~ServerInterceptor() = default;
  virtual asio::awaitable<Status> before(Context& /*context*/) { co_return Status(); }
  // Before the outcome is sent, so it may still add to the reply's metadata.
  virtual void after(Context& /*context*/, const Status& /*outcome*/) {}
  // In place of both, for a call that the server turned away itself. `method` is whatever the caller sent.
  virtual void refused(std::string_view /*method*/, const Remote& /*remote*/, const Error& /*error*/) {}
};

struct ClientContext {
  Method method;
  TimePoint started;
  TimePoint deadline;
  Metadata& metadata;  // Of the request.
  Span& span;          // `before` may give it the ids or the flags of a tracing library's.

  // For `after`: the attempts that failed, and the address of the last provider that was tried, if any was.
  std::span<const Attempt> attempts{};
  std::string_view provider{};
};

// It sees a call once, however many attempts that takes.
class ClientInterceptor {
 public:
  virtual ~ClientInterceptor() = default;
  virtual Status before(const ClientContext& /*context*/) { return {}; }
  // The outcome has the reply's metadata.
  virtual void after(const ClientContext& /*context*/, const Status& /*outcome*/) {}
};

}  // namespace roost
