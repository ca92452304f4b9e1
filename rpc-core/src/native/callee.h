#pragma once

#include "call/protocol.h"
#include "native/link.h"
#include "wire/call_table.h"

namespace roost::native {

// The half of a connection that receives calls.
class Callee final : public detail::Responder {
 public:
  // Without a sink, a request is a breach of the protocol.
  Callee(Link& link, detail::CallSink* sink) : link_(link), sink_(sink) {}

  void set_remote(std::shared_ptr<Remote> remote) { remote_ = std::move(remote); }
  void on_request(const wire::Frame& frame);
  void on_cancel(const wire::Frame& frame);
  void abandon_all();

  void respond(std::uint64_t id, const Result<Buffer>& outcome) override;
  const std::shared_ptr<Remote>& remote() const override { return remote_; }

 private:
  Link& link_;
  detail::CallSink* sink_;
  std::shared_ptr<Remote> remote_;
  wire::CallId last_id_ = 0;
  // Only the calls whose handlers have suspended, so one that answers at once never touches it.
  wire::CallTable<detail::InboundCall> running_;
};

}  // namespace roost::native
