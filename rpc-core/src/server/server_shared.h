#pragma once

#include "io/worker_pool.h"
#include "roost/call/connection_settings.h"
#include "server/service_table.h"

namespace roost {

// What all loops of one server use. Only the pool, which is thread-safe, changes while it serves.
struct ServerShared {
  const ServiceTable& services;
  ConnectionSettings connection;
  WorkerPool workers;
  Endpoint address;  // As advertised.
};

}  // namespace roost
