// Times discovery against a ZooKeeper of its own, and the choice of a provider.
#include <spdlog/logger.h>

#include <iostream>

#include "directory/records.h"
#include "routing/router.h"
#include "support/eventually.h"
#include "support/ledger.h"
#include "support/zookeeper.h"

namespace roost::test {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

double median_of(std::size_t rounds, const std::function<double()>& measure) {
  std::vector<double> results(rounds);
  std::generate(results.begin(), results.end(), measure);
  std::sort(results.begin(), results.end());
  return results[rounds / 2];
}

Provider provider_number(std::size_t number) {
  Provider provider;
  provider.address = {fmt::format("127.1.{}.{}", number / 250, number % 250 + 1), 7000};
  provider.implementation = "shop::Orders";
  provider.instance = fmt::format("{:016x}", scramble(number));
  provider.zone = "west-1a";
  provider.tags = {{"version", "2.1"}, {"track", "stable"}};
  provider.started = Clock::now() - 1h;
  return provider;
}

// From just before a change until a client's listener has heard of it, in milliseconds.
double time_to_hear(Runtime& client, const std::function<void()>& change,
                    const std::function<bool(const Listing&)>& shows_it) {
  std::atomic<TimePoint> heard{TimePoint::max()};
  const Subscription watch = client.watch("lab.Ledger", [&](const Result<Listing>& listing) {
    if (listing && shows_it(*listing)) heard = std::min(heard.load(), Clock::now());
  });
  const TimePoint start = Clock::now();
  change();
  if (!eventually([&] { return heard.load() != TimePoint::max(); })) {
    throw std::runtime_error("it never heard");
  }
  return Milliseconds(heard.load() - start).count();
}

double time_new_provider(const Settings& settings) {
  Runtime client(settings);
  Runtime host(settings);
  Ledger ledger;
  if (!client.lookup("lab.Ledger") || !host.lookup("lab.Ledger")) throw std::runtime_error("no registry");
  return median_of(51, [&] {
    const Socket port = Socket::reserve();
    Server server(host, ServerSettings{.listen = port.address()});
    server.add(ledger);
    const auto is_it = [&](const Provider& provider) { return provider.address == port.local(); };
    return time_to_hear(
        client, [&] { static_cast<void>(server.start()); },
        [&](const Listing& listing) {
          return std::any_of(listing.providers.begin(), listing.providers.end(), is_it);
        });
  });
}

double time_new_rule(const Settings& settings) {
  Runtime client(settings);
  const Runtime operators(settings);
  std::uint32_t weight = 0;
  return median_of(51, [&] {
    const std::map<std::string, std::uint32_t> weights{{"127.0.0.1:1", ++weight}};
    return time_to_hear(
        client, [&] { static_cast<void>(operators.registry().set_weight("127.0.0.1:1", weight)); },
        [&](const Listing& listing) { return listing.rules.weights == weights; });
  });
}

// From making a runtime to having the whole list.
double time_loading(const Settings& settings, std::size_t providers) {
  return median_of(7, [&] {
    const TimePoint start = Clock::now();
    Runtime client(settings);
    if (client.lookup("lab.Ledger")->providers.size() != providers) {
      throw std::runtime_error("some are missing");
    }
    return Milliseconds(Clock::now() - start).count();
  });
}

class AllAnswer final : public RoutingShell {
  bool speaks(const Provider& /*provider*/) const override { return true; }
  TimePoint probe(Member& /*member*/, TimePoint now) override { return now; }
  void on_replaced(Member& /*member*/) override {}
  void on_dismissed(Member& /*member*/) override {}
  void on_avoided(Member& /*member*/, std::string_view /*why*/, Duration /*spell*/) override {}
};

// Nanoseconds for a pick and its outcome, at a million calls a second with 256 in flight.
double time_pick(Routing::Balancer balancer, std::size_t providers) {
  auto listing = std::make_shared<Listing>();
  while (listing->providers.size() < providers) {
    listing->providers.push_back(provider_number(listing->providers.size()));
  }
  const Routing routing{.balancer = balancer};
  const Avoidance avoidance;
  Random random(1);
  AllAnswer shell;
  Router router(routing, avoidance, "", random, shell);
  router.update(listing);
  TimePoint now = Clock::now();
  std::array<Member*, 256> in_flight{};
  return median_of(5, [&] {
    constexpr std::uint32_t kCalls = 1'000'000;
    const TimePoint start = Clock::now();
    for (std::uint32_t call = 0; call < kCalls; ++call, now += 1us) {
      Member*& slot = in_flight.at(call % in_flight.size());
      if (slot != nullptr) router.succeeded(*slot, "lab.Ledger/Get", now - 256us, now);
      slot = router.pick({std::to_string(call)}, now);
    }
    return Milliseconds(Clock::now() - start).count() * 1e6 / kCalls;
  });
}

bool measure() {
  const ZooKeeperServer zookeeper;
  Settings settings;
  settings.registry = zookeeper.url();
  settings.zookeeper.wait = kPatience;
  settings.log.logger = std::make_shared<spdlog::logger>("silent");
  bool met = true;
  const auto report = [&met](std::string_view what, double time, double limit) {
    std::cout << fmt::format("{:<44}{:>8.1f} ms   {} {} ms\n", what, time, time <= limit ? "within" : "OVER",
                             limit);
    met = met && time <= limit;
  };
  report("from a server's start to a client knowing", time_new_provider(settings), 10);
  report("from setting a rule to a client knowing", time_new_rule(settings), 1000);
  const Observer tree(zookeeper);
  std::size_t listed = 0;
  for (const std::size_t providers : {1000U, 10'000U}) {
    for (; listed < providers; ++listed) {
      const Provider provider = provider_number(listed);
      tree.put(fmt::format("/register/lab.Ledger/{}", provider.address), write_provider(provider));
    }
    report(fmt::format("connecting and loading {} providers", providers), time_loading(settings, providers),
           static_cast<double>(providers) / 5);
  }

  std::cout << fmt::format("\n{:<28}{:>8}{:>8}{:>8}\n", "ns for a pick, among", 3, 1000, 10'000);
  using Kind = Routing::Balancer;
  for (const auto& [name, kind] : {std::pair{"best of two", Kind::best_of_two},
                                   {"random", Kind::random},
                                   {"round robin", Kind::round_robin},
                                   {"consistent hash", Kind::consistent_hash}}) {
    std::cout << fmt::format("{:<28}{:>8.0f}{:>8.0f}{:>8.0f}\n", name, time_pick(kind, 3),
                             time_pick(kind, 1000), time_pick(kind, 10'000));
  }
  return met;
}

}  // namespace
}  // namespace roost::test

int main() { return roost::test::measure() ? 0 : 1; }
