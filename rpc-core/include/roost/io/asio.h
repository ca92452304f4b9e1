#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>

#include "roost/base/result.h"

namespace roost {

namespace asio = boost::asio;

// What a coroutine handler returns, and what awaiting a call gives.
template <class Message>
using Reply = asio::awaitable<Result<Message>>;

}  // namespace roost
