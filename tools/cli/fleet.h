#pragma once

#include <map>

#include "roost/v1/monitor.roost.h"
#include "subcommand.h"

namespace roost::cli {

// What the registry says of some interfaces at one moment.
class Fleet {
 public:
  // Of every interface, or of the one that is named, which must exist.
  static Fleet read(Runtime& runtime, const std::string& interface = {});

  const std::map<std::string, Listing>& listings() const { return listings_; }
  // Its cordons and weights are those of all interfaces.
  const TrafficRules& rules() const;

  // Of its providers, listed or evicted, and of those that a rule names.
  std::vector<std::string> addresses() const;
  bool knows(const std::string& address) const;
  Error unknown(const std::string& address) const;

  // Fails if the change would take an interface's last provider away.
  Status check(const std::function<void(TrafficRules&)>& change) const;

 private:
  std::map<std::string, Listing> listings_;
};

// Whether the rules let calls reach it, and how many of those that are listed they do.
bool is_callable(const Provider& provider, const Listing& listing);
std::size_t count_callable(const Listing& listing);

std::string canonical_address(const std::string& text);

// Throws, with a word on --force, if the check has failed and was not forced.
void require_unless(bool forced, const Status& check);

// Empty if no monitor runs. If one does and the call fails, that is told on standard error.
template <class Reply>
std::optional<Reply> from_monitor(Result<Reply> reply) {
  if (reply) return std::move(*reply);
  if (reply.error().cause() != Cause::no_providers) {
    fmt::print(stderr, "no monitor answers: {}\n", reply.error());
  }
  return std::nullopt;
}

void add_routes(const std::string& interface, const std::vector<Route>& routes,
                google::protobuf::RepeatedPtrField<report::Route>& to);

}  // namespace roost::cli
