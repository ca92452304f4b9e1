#pragma once

#include <memory>
#include <optional>
#include <string>

#include "call/memory_budget.h"
#include "call/protocol.h"
#include "io/byte_stream.h"
#include "io/event_loop.h"
#include "roost/call/connection_settings.h"

namespace roost {

enum class Side { dialer, acceptor };

// All that a protocol needs to take over a stream. The references must last until the observer's `on_closed`.
struct Hookup {
  EventLoop& loop;
  const ConnectionSettings& settings;
  detail::CallSink& sink;
  detail::Connection::Observer& observer;
  std::unique_ptr<ByteStream> stream;
  Side side;
  TimePoint handshake_deadline;
  // An acceptor's.
  MemoryBudget* budget = nullptr;
  MemoryBudget* arriving = nullptr;
  std::string first_bytes{};       // Read from the stream already.
  std::optional<Error> refusal{};  // If set, the peer is only told this.
  std::uint64_t instance = 0;

  std::string authority{};  // What a dialer calls its server.
};

}  // namespace roost
