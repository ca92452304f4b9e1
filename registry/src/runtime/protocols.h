#pragma once

#include <stop_token>
#include <vector>

#include "call/transports.h"
#include "roost/runtime/settings.h"
#include "server/service_table.h"

// The one place that knows which protocols this build has.
namespace roost {

// It reads the TLS files.
Result<Transports> make_transports(const Settings& settings, std::shared_ptr<Network> network,
                                   const Log& log);

// As a registry lists them.
std::vector<std::string> served_protocols();

// The services that every server has without registering them. Their streams end when `stopping` is asked to
// stop.
std::vector<std::unique_ptr<Service>> make_standard_services(const ServiceTable& services, const Pages& pages,
                                                             const Pages& probes,
                                                             const std::stop_token& stopping);

// Null without HTTP.
std::unique_ptr<Service> make_probe_service(const Pages& probes);

}  // namespace roost
