#pragma once

#include <sys/socket.h>

namespace roost::zk {

// The C client does not mark its socket close-on-exec, or say which it is, so this marks each that is
// connected to `server`. Otherwise a program that this process starts could write to its session.
void hide_sockets_from_exec(const sockaddr_storage& server, socklen_t size);

}  // namespace roost::zk
