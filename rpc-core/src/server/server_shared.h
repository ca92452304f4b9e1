#pragma once

#include "call/memory_budget.h"
#include "call/transports.h"
#include "roost/call/connection_settings.h"
#include "roost/call/interceptor.h"
#include "server/service_table.h"

namespace roost {

// What all loops of one server use.
struct ServerShared {
  const ServiceTable& services;
  const ServerSettings settings;
  const ConnectionSettings connection;
  const Transports transports;
  Endpoint address{};  // As advertised.
  std::uint64_t instance = 0;
  // Calls that finish without waiting are left out, so that they write to nothing that loops share.
  std::atomic<std::size_t> waiting_calls = 0;
  std::atomic<std::size_t> connections = 0;
  MemoryBudget memory{settings.max_held_bytes};
  // Messages that have partly come. They are counted apart, so that they cannot have
  // whole calls refused.
  MemoryBudget arriving{std::max(settings.max_held_bytes, 8 * connection.max_message_size)};
};

}  // namespace roost
