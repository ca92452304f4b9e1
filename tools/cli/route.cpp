#include <algorithm>
#include <charconv>

#include "fleet.h"
#include "output.h"

namespace roost::cli {
namespace {

std::string tag_of(const Route& route) { return fmt::format("{}={}", route.key, route.value); }

std::vector<Route>::iterator find(const Route& route, std::vector<Route>& routes) {
  return std::find_if(routes.begin(), routes.end(),
                      [&route](const Route& each) { return tag_of(each) == tag_of(route); });
}

// Without its sign, 0.05 could mean a twentieth or a two-thousandth.
Route route_in(const std::string& tag, std::string_view part) {
  const std::size_t equals = tag.find('=');
  if (equals == std::string::npos) throw UsageError(fmt::format("'{}' is not a tag: write key=value", tag));
  Route route{tag.substr(0, equals), tag.substr(equals + 1)};
  const auto [end, error] = std::from_chars(part.begin(), part.end(), route.percent);
  if (error != std::errc() || (std::string_view(end, part.end()) != "%" && part != "0")) {
    throw UsageError(fmt::format("'{}' is not a percentage, as in 5%", part));
  }
  if (const Status valid = check_routes({route}); !valid) throw UsageError(valid.error().message());
  return route;
}

class RouteCommand final : public Subcommand {
  Command declare(Settings& /*defaults*/) override {
    return {"route",
            "Gives the providers with a tag a part of an interface's calls",
            "  roost route set shop.Orders track=canary 5%\n"
            "  roost route set shop.Orders track=canary 0%    # none at all\n"
            "  roost route clear shop.Orders track=canary     # as many as any other provider\n"
            "  roost route ls shop.Orders\n",
            "set INTERFACE KEY=VALUE PERCENT | clear INTERFACE [KEY=VALUE] | ls INTERFACE",
            {Option::boolean("force", force_, "Even if it matches no provider, or leaves none")}};
  }

  bool run(Invocation& invocation) override {
    const std::vector<std::string>& words = invocation.arguments;
    invocation.expect_arguments(1, 4);
    const std::string& verb = words[0];
    if (verb != "set" && verb != "clear" && verb != "ls") {
      throw UsageError(fmt::format("route cannot '{}'{}", verb, did_you_mean(verb, {"set", "clear", "ls"})));
    }
    if (verb == "set") invocation.expect_arguments(4, 4);
    if (verb != "set") invocation.expect_arguments(2, verb == "ls" ? 2 : 3);
    const std::optional<Route> given =
        words.size() > 2 ? std::optional(route_in(words[2], verb == "set" ? words[3] : "0")) : std::nullopt;

    const std::string& interface = words[1];
    Runtime& runtime = invocation.start();
    const Fleet fleet = Fleet::read(runtime, interface);
    const Listing& listing = fleet.listings().begin()->second;
    std::vector<Route> routes = listing.rules.routes;
    if (verb == "set") check_tag(*given, listing, routes);
    if (verb == "clear" && given) check_route(*given, routes);
    if (verb != "ls") {
      require(runtime.registry().change_routes(interface, [&](std::vector<Route>& current) {
        verb == "set" ? set(*given, current) : clear(given, current);
        routes = current;
        require_unless(force_, fleet.check([&routes](TrafficRules& rules) { rules.routes = routes; }));
        return Status();
      }));
    }
    report::Change change;
    change.set_done(fmt::format("{} has {}", interface, routes.empty() ? "no routes" : "these routes:"));
    add_routes(interface, routes, *change.mutable_routes());
    print_change(change, invocation.json);
    return true;
  }

  // A route that exists can always be changed, so that one whose providers have died can be shut.
  void check_tag(const Route& route, const Listing& listing, std::vector<Route>& routes) const {
    if (find(route, routes) != routes.end()) return;
    std::vector<std::string> tags;
    for (const Provider& provider : listing.providers) {
      for (const auto& [key, value] : provider.tags) tags.push_back(tag_of({key, value}));
    }
    if (std::count(tags.begin(), tags.end(), tag_of(route)) == 0) {
      require_unless(force_, not_found(fmt::format("no provider has the tag {}{}", tag_of(route),
                                                   did_you_mean(tag_of(route), tags))));
    }
  }

  static void check_route(const Route& route, std::vector<Route>& routes) {
    if (find(route, routes) != routes.end()) return;
    std::vector<std::string> tags(routes.size());
    std::transform(routes.begin(), routes.end(), tags.begin(), tag_of);
    throw Exception(not_found(
        fmt::format("there is no route for {}{}", tag_of(route), did_you_mean(tag_of(route), tags))));
  }

  static void set(const Route& route, std::vector<Route>& routes) {
    const auto known = find(route, routes);
    (known != routes.end() ? *known : routes.emplace_back()) = route;
  }

  static void clear(const std::optional<Route>& route, std::vector<Route>& routes) {
    std::erase_if(routes, [&route](const Route& each) { return !route || tag_of(each) == tag_of(*route); });
  }

  bool force_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_route() { return std::make_unique<RouteCommand>(); }

}  // namespace roost::cli
