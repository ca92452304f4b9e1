#include "roost/discovery/provider.h"

#include "base/text.h"

namespace roost {

Listing listing_of(const std::vector<Endpoint>& addresses) {
  Listing listing;
  for (const Endpoint& address : addresses) listing.providers.emplace_back().address = address;
  return listing;
}

Status check_interface_name(std::string_view name) {
  constexpr std::size_t kLongestName = 512;
  if (is_word(name, "._") && name.size() <= kLongestName && !name.starts_with('.') && !name.ends_with('.') &&
      name.find("..") == std::string_view::npos) {
    return {};
  }
  return invalid_argument(fmt::format(
      "'{}' is not an interface name: write a service's full Protobuf name, as in demo.Greeter", name));
}

}  // namespace roost
