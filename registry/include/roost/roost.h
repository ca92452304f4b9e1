#pragma once

// All that a program needs besides its generated headers.
#include "roost/runtime/command_line.h"
#include "roost/runtime/runtime.h"
#include "roost/runtime/server.h"
