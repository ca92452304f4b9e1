#pragma once

#include "call/hookup.h"

namespace roost::http1 {

// Takes unary calls over HTTP/1.1, one at a time and in order.
std::shared_ptr<detail::Connection> serve(Hookup hookup);

}  // namespace roost::http1
