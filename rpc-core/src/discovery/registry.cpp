#include "roost/discovery/registry.h"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>

#include "base/text.h"

namespace roost {
namespace {

constexpr std::size_t kLongestReason = 1024;

Error holds_no_rules() { return failed_precondition("this registry cannot hold rules"); }

std::string user_at_host() {
  std::array<char, 4096> room{};
  passwd entry{};
  passwd* user = nullptr;
  getpwuid_r(getuid(), &entry, room.data(), room.size(), &user);
  utsname host{};
  uname(&host);
  return valid_utf8(fmt::format("{}@{}", user != nullptr ? user->pw_name : std::to_string(getuid()),
                                std::data(host.nodename)));
}

Result<Endpoint> dialable(std::string_view address) {
  auto parsed = Endpoint::parse(address);
  if (parsed && parsed->port() == 0) {
    return invalid_argument(fmt::format("'{}': no provider has port 0", address));
  }
  return parsed;
}

}  // namespace

Result<std::vector<std::string>> Registry::interfaces() {
  return failed_precondition("this registry cannot list its interfaces");
}

Result<bool> Registry::has_session(const std::string& /*instance*/) {
  return failed_precondition("this registry has no sessions");
}

Status Registry::cordon(std::string_view address, std::string_view reason, std::optional<Duration> length) {
  const auto parsed = dialable(address);
  if (!parsed) return parsed.error();
  if (reason.size() > kLongestReason) {
    return invalid_argument(fmt::format("the reason is over {} bytes", kLongestReason));
  }
  return store_cordon(
      *parsed, CordonOrder{valid_utf8(reason), length ? std::optional(clamp_wait(*length)) : std::nullopt,
                           user_at_host()});
}

Status Registry::uncordon(std::string_view address) {
  const auto parsed = dialable(address);
  return parsed ? store_cordon(*parsed, std::nullopt) : parsed.error();
}

Status Registry::set_weight(std::string_view address, std::optional<std::uint32_t> weight) {
  const auto parsed = dialable(address);
  return parsed ? store_weight(*parsed, weight) : parsed.error();
}

Status Registry::set_routes(const std::string& interface, const std::vector<Route>& routes) {
  if (Status valid = check_routes(routes); !valid) return valid;
  return change_routes(interface, [&routes](std::vector<Route>& current) {
    current = routes;
    return Status();
  });
}

Status Registry::change_routes(const std::string& interface, const RouteEdit& edit) {
  if (Status valid = check_interface_name(interface); !valid) return valid;
  return store_routes(interface, [&edit](std::vector<Route>& routes) {
    const Status edited = edit(routes);
    return edited ? check_routes(routes) : edited;
  });
}

Status Registry::store_cordon(const Endpoint& /*address*/, const std::optional<CordonOrder>& /*order*/) {
  return holds_no_rules();
}

Status Registry::store_weight(const Endpoint& /*address*/, std::optional<std::uint32_t> /*weight*/) {
  return holds_no_rules();
}

Status Registry::store_routes(const std::string& /*interface*/, const RouteEdit& /*edit*/) {
  return holds_no_rules();
}

}  // namespace roost
