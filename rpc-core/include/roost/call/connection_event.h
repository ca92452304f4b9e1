#pragma once

#include <memory>
#include <string>

#include "roost/call/context.h"

namespace roost {

struct ConnectionEvent {
  enum class Kind {
    connected,  // The handshake is done.
    closed,     // Follows each `connected`, once.
    read_idle,
    write_idle,
    all_idle,
    error,  // Dialling or the handshake failed, or the connection broke, and then `closed` follows.
  };

  Kind kind;
  bool accepted;  // It came to a server of this runtime, and was not dialled by a client.
  Endpoint address;
  std::shared_ptr<Remote> remote;  // Null if there never was a connection.
  std::string reason;              // For `closed` and `error`.
};

}  // namespace roost
