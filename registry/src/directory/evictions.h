#pragma once

#include "roost/v1/records.pb.h"
#include "zk/session.h"

// What a monitor writes. Each is safe to repeat, and runs on the session's loop.
namespace roost {

// Writes the record and removes the instance's nodes, in one transaction. A successor's nodes are spared.
asio::awaitable<Status> record_eviction(zk::Session& session, v1::EvictionRecord record);

// Removes the record, so that the instance registers again.
asio::awaitable<Status> lift_eviction(zk::Session& session, std::string instance);

// Removes the record only if its process holds no session. True if there is no record afterwards.
asio::awaitable<Result<bool>> discard_eviction(zk::Session& session, std::string instance);

}  // namespace roost
