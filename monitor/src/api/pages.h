#pragma once

#include "daemon/monitor.h"
#include "roost/metrics/metric_sheet.h"
#include "roost/server/server_settings.h"
#include "roost/v1/monitor.pb.h"

namespace roost::monitor {

// For the session's loop.
void write_metrics(const Monitor& monitor, MetricSheet& sheet);

// For Prometheus's HTTP service discovery: every server that may be running.
Page targets_among(const v1::StatusReply& status);

// The dashboard's files, by path.
Pages dashboard();

}  // namespace roost::monitor
