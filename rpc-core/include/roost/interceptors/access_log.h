#pragma once

#include <memory>

#include "roost/base/log.h"
#include "roost/call/interceptor.h"

// One line for each call, at the info level: its method, outcome and duration. Never its metadata or
// messages. Without a logger they write to standard error. The logger runs on the event loops, so under load
// use an asynchronous one.
namespace roost {

std::shared_ptr<ServerInterceptor> server_access_log(std::shared_ptr<spdlog::logger> logger = nullptr);
std::shared_ptr<ClientInterceptor> client_access_log(std::shared_ptr<spdlog::logger> logger = nullptr);

}  // namespace roost
