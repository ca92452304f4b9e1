#pragma once

#include "call/hookup.h"

namespace roost::native {

// Speaks the native protocol on a stream, as either side.
std::shared_ptr<detail::Connection> open(Hookup hookup);

}  // namespace roost::native
