#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "roost/base/result.h"

namespace roost {

// A host name or IP address, and a port.
class Endpoint {
 public:
  Endpoint() = default;
  Endpoint(std::string host, std::uint16_t port) : host_(std::move(host)), port_(port) {}

  // Reads "host:port" or "[IPv6]:port". The port may be left out only if there is a default.
  static Result<Endpoint> parse(std::string_view text, std::optional<std::uint16_t> default_port = {});

  // Reads a comma-separated list of at least one endpoint that can be dialled. Repeats count once.
  static Result<std::vector<Endpoint>> parse_list(std::string_view text,
                                                  std::optional<std::uint16_t> default_port = {});

  // An IPv6 address has no brackets here.
  const std::string& host() const { return host_; }
  std::uint16_t port() const { return port_; }

  // The form that `parse` reads.
  std::string to_string() const;

  friend bool operator==(const Endpoint&, const Endpoint&) = default;

 private:
  std::string host_;
  std::uint16_t port_ = 0;
};

}  // namespace roost

template <>
struct fmt::formatter<roost::Endpoint> : fmt::formatter<std::string_view> {
  auto format(const roost::Endpoint& endpoint, format_context& context) const {
    return formatter<std::string_view>::format(endpoint.to_string(), context);
  }
};
