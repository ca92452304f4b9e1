#include "zk/location.h"

#include <fmt/ranges.h>
#include <netdb.h>

#include <algorithm>

#include "base/text.h"
#include "io/name_resolver.h"

namespace roost::zk {
namespace {

constexpr std::uint16_t kUsualPort = 2181;

// As the C client would: those of the families that this host has, or else any.
NameResolver::Addresses ip_addresses_of(const std::string& host) {
  auto found = NameResolver::look_up(host, AI_ADDRCONFIG);
  if (!found) found = NameResolver::look_up(host);
  return found ? *found : NameResolver::Addresses();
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
    for (const auto& ip : ip_addresses_of(server.host())) {
      const Endpoint address(ip.to_string(), server.port());
      if (std::count(addresses.begin(), addresses.end(), address) == 0) addresses.push_back(address);
    }
  }
  return addresses;
}

std::string Location::to_string() const { return fmt::format("zk://{}{}", fmt::join(servers, ","), chroot); }

}  // namespace roost::zk
