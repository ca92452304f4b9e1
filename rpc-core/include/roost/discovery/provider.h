#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "roost/base/endpoint.h"

namespace roost {

inline constexpr std::string_view kNativeProtocol = "roost";
inline constexpr std::string_view kGrpcProtocol = "grpc";
inline constexpr std::string_view kHttpProtocol = "http";

// One server of an interface. The defaults are those of a provider that says nothing about itself.
struct Provider {
  Endpoint address;
  std::string implementation;  // The name of the class that implements the interface.
  std::string instance;        // New each time a server starts, so a successor on the same address differs.
  std::vector<std::string> protocols{std::string(kNativeProtocol)};
  std::uint32_t weight = 100;
  std::string zone;
  std::map<std::string, std::string> tags;
  bool heartbeats = false;  // It promises heartbeats to every monitor.

  friend bool operator==(const Provider&, const Provider&) = default;
};

// All that a registry says about one interface at one moment.
struct Listing {
  std::vector<Provider> providers;
  std::size_t unreadable = 0;  // Entries that were skipped.

  friend bool operator==(const Listing&, const Listing&) = default;
};

// A listing of providers that are known only by their addresses, and so may speak whatever a client prefers.
Listing listing_of(const std::vector<Endpoint>& addresses);

// Reads "host:port[,host:port...]". A "grpc://" or "roost://" before one says what it and those after it
// speak.
Result<Listing> parse_addresses(std::string_view text);

// An interface's name is a Protobuf full name, which also keeps it safe inside a path.
Status check_interface_name(std::string_view name);

}  // namespace roost
