#include "roost/base/endpoint.h"

#include <arpa/inet.h>

#include <algorithm>

#include "base/text.h"

namespace roost {
namespace {

constexpr std::size_t kLongestHost = 253;

bool is_ipv6(std::string_view host) {
  in6_addr address{};
  const std::string without_zone(host.substr(0, host.find('%')));
  return is_word(host, ":.%_-") && inet_pton(AF_INET6, without_zone.c_str(), &address) == 1;
}

}  // namespace

Result<Endpoint> Endpoint::parse(std::string_view text, std::optional<std::uint16_t> default_port) {
  text = trim(text);
  if (text.find('@') != std::string_view::npos) {
    return invalid_argument("an address takes no user or password");
  }
  const auto refuse = [text](std::string_view why) {
    return invalid_argument(fmt::format("'{}' is not an address: {}", text, why));
  };

  const bool bracketed = text.starts_with('[');
  const std::size_t host_end = bracketed ? text.find(']') + 1 : std::min(text.find(':'), text.size());
  std::string_view host = text.substr(0, host_end);
  const std::string_view rest = text.substr(host_end);
  if (bracketed) {
    if (host.empty() || !is_ipv6(host.substr(1, host.size() - 2))) return refuse("bad IPv6 address");
    host = host.substr(1, host.size() - 2);
  } else if (std::count(rest.begin(), rest.end(), ':') > 1) {
    return refuse("put an IPv6 address in brackets, as in [::1]:7000");
  } else if (!is_word(host, "._-") || host.size() > kLongestHost || parse_integer<std::uint64_t>(host)) {
    return refuse("write host:port, with a host name or an IP address");
  }

  std::optional<std::uint16_t> port = default_port;
  if (!rest.empty()) {
    port = rest.starts_with(':') ? parse_integer<std::uint16_t>(rest.substr(1)) : std::nullopt;
  }
  if (!port) return refuse("it needs a port from 0 to 65535, as in 127.0.0.1:7000");
  return Endpoint(bracketed ? std::string(host) : lower_case(host), *port);
}

Result<std::vector<Endpoint>> Endpoint::parse_list(std::string_view text,
                                                   std::optional<std::uint16_t> default_port) {
  std::vector<Endpoint> endpoints;
  for (const std::string_view item : split_list(text)) {
    auto endpoint = parse(item, default_port);
    if (!endpoint) return endpoint.error();
    if (endpoint->port() == 0) return invalid_argument(fmt::format("'{}': port 0 cannot be dialled", item));
    if (std::find(endpoints.begin(), endpoints.end(), *endpoint) == endpoints.end()) {
      endpoints.push_back(std::move(*endpoint));
    }
  }
  if (endpoints.empty()) return invalid_argument("the address list is empty");
  return endpoints;
}

std::string Endpoint::to_string() const {
  const bool ipv6 = host_.find(':') != std::string::npos;
  return ipv6 ? fmt::format("[{}]:{}", host_, port_) : fmt::format("{}:{}", host_, port_);
}

}  // namespace roost
