#pragma once

#include "daemon/monitor.h"
#include "roost/server/server_settings.h"
#include "roost/v1/monitor.pb.h"

namespace roost::monitor {

// In Prometheus's text format. For the session's loop.
Page metrics_of(const Monitor& monitor);

// For Prometheus's HTTP service discovery: every server that may be running.
Page targets_among(const v1::StatusReply& status);

// The dashboard's files, by path.
std::map<std::string, std::function<Result<Page>()>> dashboard();

}  // namespace roost::monitor
