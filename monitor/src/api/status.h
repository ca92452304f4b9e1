#pragma once

#include "daemon/monitor.h"
#include "roost/v1/monitor.pb.h"

// What a monitor answers. For the session's loop.
namespace roost::monitor {

v1::StatusReply status_of(const Monitor& monitor, const v1::Query& query);
v1::HistoryReply history_of(const Monitor& monitor, const v1::Query& query);

}  // namespace roost::monitor
