#pragma once

// All that a program needs besides its generated headers.
#include "roost/client/untyped_method.h"
#include "roost/interceptors/access_log.h"
#include "roost/interceptors/bearer_token.h"
#include "roost/io/sleep.h"
#include "roost/runtime/command_line.h"
#include "roost/runtime/runtime.h"
#include "roost/runtime/server.h"
#include "roost/server/untyped_service.h"
