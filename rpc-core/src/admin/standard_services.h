#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "server/service_table.h"

// gRPC's health and reflection services. They are ordinary services, so every protocol serves them.
// `services` must be complete before the first call. Their streams end when `stopping` is asked to stop.
namespace roost::admin {

std::unique_ptr<Service> make_health(const ServiceTable& services, std::stop_token stopping);
// `version` is "v1" or "v1alpha".
std::unique_ptr<Service> make_reflection(std::string_view version, const ServiceTable& services,
                                         std::stop_token stopping);

std::unique_ptr<Service> make_pages(Pages pages);
// These run on the event loops.
std::unique_ptr<Service> make_probes(Pages probes);

}  // namespace roost::admin
