#pragma once

#include "judge/facts.h"
#include "roost/v1/monitor.pb.h"

// Between a judge's facts and the messages that carry them.
namespace roost::monitor {

// Text is cut to a bounded size.
Beat from_message(const v1::BeatRequest& request);

v1::EvictionRecord to_message(const Eviction& eviction, const std::string& monitor);
// A record bars its instance whatever it holds, so one that cannot be read is an eviction too, and so ends in
// time.
Eviction read_eviction_of(const std::string& instance, std::string_view data, TimePoint now);

std::string to_data(const Ballot& ballot);
// One that cannot be read agrees to nothing.
Ballot ballot_in(std::string_view data);

// Empty for one that is only for the log.
std::optional<v1::Event> to_message(const Event& event);

}  // namespace roost::monitor
