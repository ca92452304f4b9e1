#include "fleet.h"

#include <algorithm>
#include <set>

namespace roost::cli {

Fleet Fleet::read(Runtime& runtime, const std::string& interface) {
  std::vector<std::string> names = *runtime.registry().interfaces();
  if (!interface.empty()) {
    if (!std::binary_search(names.begin(), names.end(), interface)) {
      throw Exception(
          not_found(fmt::format("there is no interface {}{}", interface, did_you_mean(interface, names))));
    }
    names.assign(1, interface);
  }
  for (const std::string& name : names) runtime.registry().watch(name);  // So that all are read at once.
  Fleet fleet;
  for (const std::string& name : names) fleet.listings_[name] = *runtime.lookup(name);
  return fleet;
}

const TrafficRules& Fleet::rules() const {
  static const TrafficRules kNone;
  return listings_.empty() ? kNone : listings_.begin()->second.rules;
}

std::vector<std::string> Fleet::addresses() const {
  std::set<std::string> all;
  for (const auto& [interface, listing] : listings_) {
    for (const Provider& provider : listing.providers) all.insert(provider.address.to_string());
    for (const VanishedProvider& gone : listing.vanished) all.insert(gone.provider.address.to_string());
  }
  for (const auto& [address, cordon] : rules().cordons) all.insert(address);
  for (const auto& [address, weight] : rules().weights) all.insert(address);
  return {all.begin(), all.end()};
}

bool Fleet::knows(const std::string& address) const {
  const std::vector<std::string> all = addresses();
  return std::binary_search(all.begin(), all.end(), address);
}

Error Fleet::unknown(const std::string& address) const {
  return not_found(fmt::format("nothing is known of {}{}", address, did_you_mean(address, addresses())));
}

Status Fleet::check(const std::function<void(TrafficRules&)>& change) const {
  for (const auto& [interface, listing] : listings_) {
    Listing changed = listing;
    change(changed.rules);
    if (count_callable(listing) != 0 && count_callable(changed) == 0) {
      return failed_precondition(fmt::format("that would leave {} with no provider", interface));
    }
  }
  return {};
}

bool is_callable(const Provider& provider, const Listing& listing) {
  return listing.rules.bar_to(provider.address.to_string(), provider, Clock::now()) ==
         TrafficRules::Bar::none;
}

std::size_t count_callable(const Listing& listing) {
  const auto callable = [&listing](const Provider& provider) { return is_callable(provider, listing); };
  return static_cast<std::size_t>(
      std::count_if(listing.providers.begin(), listing.providers.end(), callable));
}

std::string canonical_address(const std::string& text) {
  const auto address = Endpoint::parse(text);
  if (!address) throw UsageError(address.error().message());
  return address->to_string();
}

void require_unless(bool forced, const Status& check) {
  if (!check && !forced) {
    throw Exception(Error(check.error().code(), check.error().message() + " (--force does it anyway)"));
  }
}

void add_routes(const std::string& interface, const std::vector<Route>& routes,
                google::protobuf::RepeatedPtrField<report::Route>& to) {
  for (const Route& route : routes) {
    report::Route& added = *to.Add();
    added.set_interface(interface);
    added.set_tag(fmt::format("{}={}", route.key, route.value));
    added.set_percent(route.percent);
  }
}

}  // namespace roost::cli
