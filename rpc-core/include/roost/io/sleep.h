#pragma once

#include "roost/base/time.h"
#include "roost/io/asio.h"

namespace roost {

// Suspends a coroutine that runs on an event loop. Cancelling it throws, as with any Asio operation.
// Unlike an Asio timer, these follow the test kit's clock.
asio::awaitable<void> sleep_until(TimePoint time);
asio::awaitable<void> sleep_for(Duration length);

}  // namespace roost
