#pragma once

#include <memory>

#include "roost/base/log.h"
#include "roost/call/interceptor.h"

// One line for each call, at the info level and with no limit of rate: its method, outcome, duration and
// trace. Never its metadata or messages. Without a logger they write to the runtime's log. The logger runs on
// the event loops, so under load use an asynchronous one.
namespace roost {

std::shared_ptr<ServerInterceptor> server_access_log(std::shared_ptr<spdlog::logger> logger = nullptr);
std::shared_ptr<ClientInterceptor> client_access_log(std::shared_ptr<spdlog::logger> logger = nullptr);

}  // namespace roost
