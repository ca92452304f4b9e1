#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "roost/base/endpoint.h"
#include "roost/base/time.h"
#include "roost/call/method.h"

namespace roost {

// The far end of a connection. Thread-safe, and may be kept after the connection has gone.
class Remote {
 public:
  virtual ~Remote() = default;
  virtual const Endpoint& address() const = 0;
  // Closes the connection, failing its open calls and telling the other side why.
  virtual void disconnect(std::string reason) = 0;
};

// What a handler knows about its call. Valid until the handler returns.
// A handler that takes a Context is a coroutine on an event loop, and must not block.
class Context {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  const Method& method() const { return *method_; }
  // When the caller stops waiting. Pass the context to a nested call to give it the same deadline.
  TimePoint deadline() const { return deadline_; }
  // True once nobody waits for the reply: the deadline passed, or the caller cancelled or went away.
  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }
  const std::shared_ptr<Remote>& remote() const { return remote_; }
  // The address that this server advertises.
  const Endpoint& server_address() const { return server_address_; }

 protected:
  explicit Context(const Endpoint& server_address) : server_address_(server_address) {}
  ~Context() = default;

  void reset(const Method& method, TimePoint deadline, const std::shared_ptr<Remote>& remote) {
    method_ = &method;
    deadline_ = deadline;
    remote_ = remote;
    cancelled_.store(false, std::memory_order_relaxed);
  }
  void mark_cancelled() { cancelled_.store(true, std::memory_order_relaxed); }

 private:
  const Endpoint& server_address_;
  const Method* method_ = nullptr;
  TimePoint deadline_;
  std::atomic<bool> cancelled_ = false;
  std::shared_ptr<Remote> remote_;
};

// A handler that takes a WorkerContext is a plain function on the server's worker pool, and may block.
class WorkerContext : public Context {
 protected:
  using Context::Context;
  ~WorkerContext() = default;
};

}  // namespace roost
