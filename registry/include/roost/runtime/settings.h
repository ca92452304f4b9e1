#pragma once

#include <memory>
#include <string>

#include "roost/base/log.h"
#include "roost/call/connection_settings.h"
#include "roost/client/client_settings.h"
#include "roost/metrics/metric_sheet.h"
#include "roost/server/server_settings.h"
#include "roost/tls/tls_settings.h"
#include "roost/zk/zookeeper_settings.h"

namespace roost {

struct MetricSettings {
  // Without them there is no /metrics, and the monitor shows no rates.
  bool enabled = true;
  // A "host:port" of their own, with /livez and /readyz, for a process that has no server.
  std::string listen{};
  // Adds the application's own to each reading. It may block, and may run on several threads at once.
  std::function<void(MetricSheet&)> more{};
};

// Everything that a runtime can be told. docs/settings.md gives the flag and the file key of each.
struct Settings {
  // "zk://host:port[,host:port][/chroot]", or "static://host:port[,host:port]" for a fixed list.
  // If empty, the runtime's own servers are all that its clients can find by name.
  std::string registry;

  // Where this process runs. Its servers say so, and its clients prefer providers that say the same.
  std::string zone;
  // Event loops; 0 means one for each core that the process may use.
  std::size_t threads = 0;
  // How long a loop looks for more work before it sleeps, while work has been arriving that quickly.
  Duration poll_window = std::chrono::microseconds(50);

  ServerSettings server;
  ClientSettings client;
  ConnectionSettings connection;
  TlsSettings tls;
  ZooKeeperSettings zookeeper;

  LogSettings log;
  MetricSettings metrics;
};

// Names the first setting that is malformed or out of range.
Status validate(const Settings& settings);

// As a TOML file, with secrets hidden.
std::string to_string(const Settings& settings);

}  // namespace roost
