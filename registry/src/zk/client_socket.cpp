#include "zk/client_socket.h"

#include <cstring>
#include <filesystem>

#include "base/text.h"
#include "io/tcp_stream.h"

namespace roost::zk {

void hide_sockets_from_exec(const sockaddr_storage& server, socklen_t size) {
  std::error_code failed;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", failed), end; entry != end;
       entry.increment(failed)) {
    const int descriptor = parse_integer<int>(entry->path().filename().native()).value_or(-1);
    Tcp::endpoint peer;
    auto peer_size = static_cast<socklen_t>(peer.capacity());
    if (getpeername(descriptor, peer.data(), &peer_size) == 0 && peer_size == size &&
        std::memcmp(peer.data(), &server, size) == 0) {
      close_on_exec(descriptor);
    }
  }
}

}  // namespace roost::zk
