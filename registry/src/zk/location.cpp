#include "zk/location.h"

#include <fmt/ranges.h>

#include "base/text.h"

namespace roost::zk {
namespace {

constexpr std::uint16_t kUsualPort = 2181;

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

std::string Location::to_string() const { return fmt::format("zk://{}{}", fmt::join(servers, ","), chroot); }

}  // namespace roost::zk
