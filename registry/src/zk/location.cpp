#include "zk/location.h"

#include <fmt/ranges.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/text.h"

namespace roost::zk {
namespace {

constexpr std::uint16_t kUsualPort = 2181;

// As the C client would: those of the families that this host has, or else any.
std::vector<std::string> ip_addresses_of(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_ADDRCONFIG;
  addrinfo* first = nullptr;
  int code = getaddrinfo(host.c_str(), nullptr, &hints, &first);
  hints.ai_flags = 0;
  if (code == EAI_ADDRFAMILY) code = getaddrinfo(host.c_str(), nullptr, &hints, &first);
  if (code != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  std::vector<std::string> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0) {
      addresses.emplace_back(text.data());
    }
  }
  return addresses;
}

}  // namespace

Result<Location> Location::parse(std::string_view text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  auto servers = Endpoint::parse_list(text.substr(0, slash), kUsualPort);
  if (!servers) return servers.error();

  Location location{std::move(*servers), {}};
  const std::string_view chroot = trim(text.substr(slash));
  for (const std::string_view name : split_list(chroot, '/')) {
    if (!is_word(name, "._-:@+=") || name == "." || name == "..") {
      return invalid_argument(fmt::format("'{}' is not a chroot: '{}' cannot name a node", chroot, name));
    }
    location.chroot += fmt::format("/{}", name);
  }
  return location;
}

std::vector<Endpoint> Location::resolve() const {
  std::vector<Endpoint> addresses;
  for (const Endpoint& server : servers) {
    for (const std::string& ip : ip_addresses_of(server.host())) {
      const Endpoint address(ip, server.port());
      if (std::count(addresses.begin(), addresses.end(), address) == 0) addresses.push_back(address);
    }
  }
  return addresses;
}

std::string Location::to_string() const { return fmt::format("zk://{}{}", fmt::join(servers, ","), chroot); }

}  // namespace roost::zk
