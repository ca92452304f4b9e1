#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "roost/base/endpoint.h"
#include "roost/base/metadata.h"
#include "roost/base/time.h"
#include "roost/call/method.h"

namespace roost {

// The far end of a connection. Thread-safe, and may be kept after the connection has gone.
class Remote {
 public:
  virtual ~Remote() = default;
  virtual const Endpoint& address() const = 0;
  virtual bool encrypted() const = 0;
  // The URIs, DNS names and e-mail addresses in its certificate, or with none of those its common name.
  // The certificate has been verified. Empty if it showed none.
  virtual const std::vector<std::string>& identity() const = 0;
  // Closes the connection, failing its open calls and telling the other side why.
  virtual void disconnect(std::string reason) = 0;
};

namespace detail {

// What a nested call takes from the call that is being handled, which it may outlive.
struct Lineage {
  Span span;
  std::string trace_state{};
  std::string method{};
  std::stop_token stop{};
};

}  // namespace detail

// What a handler knows about its call. Valid until the handler returns.
// A handler that takes a Context is a coroutine on an event loop, and must not block.
// `metadata` and `attachment` give what came with the request.
class Context : public detail::WithExtras {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  const Method& method() const { return *method_; }
  TimePoint arrival() const { return arrival_; }
  // When the caller stops waiting. Pass the context to a nested call to give it the same deadline.
  TimePoint deadline() const { return deadline_; }
  // Its parent is the caller's. An interceptor may give it the id or the flags of a tracing library's.
  const Span& span() const { return span_; }
  Span& span() { return span_; }

  // True once nobody waits for the reply: the deadline passed, or the caller cancelled or went away.
  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }
  // Is asked to stop at that same moment.
  std::stop_token stop_token() const;

  const std::shared_ptr<Remote>& remote() const { return remote_; }
  // The address that this server advertises.
  const Endpoint& server_address() const { return server_address_; }

  // They go out when the handler ends: the metadata with a reply or an error, the attachment with a reply.
  Metadata& reply_metadata() { return reply_extras().metadata; }
  Attachment& reply_attachment() { return reply_extras().attachment; }
  // Reply metadata that goes ahead where a protocol can: as gRPC's initial metadata, or as plain HTTP
  // headers. In a stream it must not change after the first write.
  Metadata& early_metadata() { return early_metadata_; }
  // Compresses a single reply, or does not, whatever the settings say. A caller that cannot read gzip gets
  // none.
  void gzip_reply(bool wanted) { reply_extras().gzip = wanted; }

 protected:
  explicit Context(const Endpoint& server_address) : server_address_(server_address) {}
  ~Context() = default;

  void reset(const Method& method, TimePoint arrival, TimePoint deadline,
             const std::shared_ptr<Remote>& remote) {
    method_ = &method;
    arrival_ = arrival;
    deadline_ = deadline;
    remote_ = remote;
    cancelled_.store(false, std::memory_order_relaxed);
    stop_source_.reset();
    lineage_.reset();
  }
  void move_deadline(TimePoint deadline) { deadline_ = deadline; }
  void mark_cancelled();
  std::unique_ptr<detail::Extras> take_reply_extras() {
    if (!early_metadata_.empty()) merge_early_metadata();
    return std::move(reply_extras_);
  }
  std::optional<bool> reply_gzip() const { return reply_extras_ ? reply_extras_->gzip : std::nullopt; }

 private:
  friend class CallOptions;

  detail::Rare<detail::Lineage> lineage() const;
  detail::Extras& reply_extras();
  void merge_early_metadata();

  const Endpoint& server_address_;
  const Method* method_ = nullptr;
  TimePoint arrival_;
  TimePoint deadline_;
  Span span_;
  std::shared_ptr<Remote> remote_;
  std::unique_ptr<detail::Extras> reply_extras_;
  Metadata early_metadata_;
  std::atomic<bool> cancelled_ = false;
  mutable std::mutex stopping_;
  mutable std::optional<std::stop_source> stop_source_;  // Made on first use, since it allocates.
  mutable detail::Rare<detail::Lineage> lineage_;
};

// A handler that takes a WorkerContext is a plain function on one of the server's worker pools, and may
// block.
class WorkerContext : public Context {
 protected:
  using Context::Context;
  ~WorkerContext() = default;
};

}  // namespace roost
