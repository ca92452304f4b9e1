#pragma once

#include "roost/v1/records.pb.h"
#include "zk/session.h"

// What a monitor does in ZooKeeper. Each is safe to repeat, and runs on the session's loop. `term` is as in
// writes.h.
namespace roost {

// Writes the record and removes the instance's nodes, in one transaction. A successor's nodes are spared.
asio::awaitable<Status> record_eviction(zk::Session& session, std::string term, v1::EvictionRecord record);

// The same without writing the record, so that a server which is alive after all registers again at once.
asio::awaitable<Status> remove_nodes(zk::Session& session, std::string term, v1::EvictionRecord record);

// Removes the record, so that the instance registers again.
asio::awaitable<Status> remove_eviction(zk::Session& session, std::string term, std::string instance);

// Whether the instance has a ZooKeeper session, and so is certain to be running.
asio::awaitable<Result<bool>> holds_session(zk::Session& session, std::string instance);

}  // namespace roost
