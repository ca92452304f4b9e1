#pragma once

#include <string>
#include <string_view>

#include "roost/discovery/provider.h"
#include "roost/v1/records.pb.h"

// The data of Roost's nodes.
namespace roost {

// Records hold times by the wall clock, and all else goes by this process's own.
google::protobuf::Timestamp to_wall_time(TimePoint time);
TimePoint from_wall_time(const google::protobuf::Timestamp& time);

v1::ProviderRecord to_record(const Provider& provider);
std::string write_provider(const Provider& provider);

// `name` is the node's. Data that is empty or a bare class name, as other tools write, gives default values.
Result<Provider> read_provider(std::string_view name, std::string_view data);

// The instance that a provider node's data names, or "".
std::string instance_in(std::string_view data);

std::string write_eviction(v1::EvictionRecord record);
Result<v1::EvictionRecord> read_eviction(std::string_view data);
Result<Provider> provider_in(const v1::EvictionRecord& record);

std::string write_ballot(v1::BallotRecord record);
Result<v1::BallotRecord> read_ballot(std::string_view data);
std::string write_history(v1::HistoryPage page);
Result<v1::HistoryPage> read_history(std::string_view data);

// A rule that has been lifted is read as none. A cordon's node may be empty.
std::string write_cordon(const Cordon& cordon);
Result<std::optional<Cordon>> read_cordon(std::string_view data);
std::string write_weight(std::uint32_t weight);
Result<std::optional<std::uint32_t>> read_weight(std::string_view data);
std::string write_routes(const std::vector<Route>& routes);
Result<std::optional<std::vector<Route>>> read_routes(std::string_view data);
std::string write_lifted_rule();

std::string write_snapshot(v1::DirectorySnapshot snapshot);
Result<v1::DirectorySnapshot> read_snapshot(std::string_view data);

}  // namespace roost
