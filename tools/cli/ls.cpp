#include <condition_variable>
#include <mutex>

#include "fleet.h"
#include "output.h"

namespace roost::cli {
namespace {

using Entry = report::Providers::Provider;

Entry describe(const std::string& interface, const Provider& provider, const TrafficRules& rules,
               bool evicted, const v1::ServerStatus* heard) {
  Entry entry;
  entry.set_interface(interface);
  entry.set_address(provider.address.to_string());
  entry.set_zone(provider.zone);
  entry.set_weight(rules.weight_of(entry.address(), provider));
  entry.mutable_tags()->insert(provider.tags.begin(), provider.tags.end());
  entry.set_implementation(provider.implementation);

  // The registry says who is listed and cordoned. A monitor may be a moment behind, or in a dry run.
  using Server = v1::ServerStatus;
  Server::State state =
      rules.cordon_of(entry.address(), Clock::now()) != nullptr ? Server::CORDONED : Server::SERVING;
  if (heard != nullptr && (heard->state() == Server::STUCK || heard->state() == Server::SILENT ||
                           heard->state() == Server::UNHEARD)) {
    state = heard->state();
  }
  entry.set_state(Server::State_Name(evicted ? Server::EVICTED : state));

  if (heard == nullptr || !provider.heartbeats || heard->unmetered()) return entry;
  for (const v1::Traffic& traffic : heard->traffic()) {
    if (traffic.interface() != interface) continue;
    entry.mutable_rates()->set_calls_per_second(traffic.calls_per_second());
    entry.mutable_rates()->set_errors_per_second(traffic.errors_per_second());
    entry.mutable_rates()->set_p99_ms(traffic.p99_ms());
  }
  return entry;
}

void add_groups(const std::string& key, report::Providers& all) {
  std::map<std::pair<std::string, std::string>, report::Providers::Group> groups;
  std::map<std::string, double> totals;
  std::vector<std::string> keys{"zone"};
  for (const Entry& entry : all.providers()) {
    for (const auto& tag : entry.tags()) keys.push_back(tag.first);
    const auto tag = entry.tags().find(key);
    const std::string untagged = key == "zone" ? entry.zone() : "";
    report::Providers::Group& group =
        groups[{entry.interface(), tag != entry.tags().end() ? tag->second : untagged}];
    group.set_providers(group.providers() + 1);
    if (!entry.has_rates()) continue;
    report::Rates& rates = *group.mutable_rates();
    rates.set_calls_per_second(rates.calls_per_second() + entry.rates().calls_per_second());
    rates.set_errors_per_second(rates.errors_per_second() + entry.rates().errors_per_second());
    rates.set_p99_ms(std::max(rates.p99_ms(), entry.rates().p99_ms()));
    totals[entry.interface()] += entry.rates().calls_per_second();
  }
  if (const std::string hint = did_you_mean(key, keys);
      !hint.empty() && std::count(keys.begin(), keys.end(), key) == 0) {
    throw Exception(not_found(fmt::format("no provider has a tag '{}'{}", key, hint)));
  }
  for (auto& [name, group] : groups) {
    group.set_interface(name.first);
    group.set_value(name.second);
    if (totals[name.first] > 0) {
      group.set_percent_of_calls(100 * group.rates().calls_per_second() / totals[name.first]);
    }
    *all.add_groups() = group;
  }
}

Row with_rates(Row row, const report::Rates& rates) {
  const double failing =
      rates.calls_per_second() > 0 ? 100 * rates.errors_per_second() / rates.calls_per_second() : 0;
  row.emplace_back(fmt::format("{:.1f}", rates.calls_per_second()));
  row.emplace_back(fmt::format("{:.1f}%", failing), failing > 0 ? Tone::doubtful : Tone::plain);
  row.emplace_back(rates.p99_ms() > 0 ? format_milliseconds(rates.p99_ms()) : "-");
  return row;
}

std::vector<Row> rows_of_providers(const report::Providers& all) {
  std::vector<Row> rows{
      {"INTERFACE", "ADDRESS", "STATE", "ZONE", "WEIGHT", "TAGS", "CALLS/S", "ERRORS", "P99"}};
  for (const Entry& entry : all.providers()) {
    std::string tags;
    for (const auto& [key, value] : Tags(entry.tags().begin(), entry.tags().end())) {
      tags += fmt::format("{}{}={}", tags.empty() ? "" : ",", key, value);
    }
    const Row row{entry.interface(),
                  entry.address(),
                  {entry.state(), tone_of_state(entry.state())},
                  entry.zone(),
                  std::to_string(entry.weight()),
                  tags};
    rows.push_back(entry.has_rates() ? with_rates(row, entry.rates()) : row);
  }
  return rows;
}

std::vector<Row> rows_of_groups(const report::Providers& all, const std::string& key) {
  std::vector<Row> rows{{"INTERFACE", key, "PROVIDERS", "SHARE", "CALLS/S", "ERRORS", "P99"}};
  for (const report::Providers::Group& group : all.groups()) {
    Row row{group.interface(), group.value().empty() ? "(none)" : group.value(),
            std::to_string(group.providers())};
    if (group.has_rates()) row.emplace_back(fmt::format("{:.1f}%", group.percent_of_calls()));
    rows.push_back(group.has_rates() ? with_rates(row, group.rates()) : row);
  }
  return rows;
}

std::string essence_of(report::Providers all) {
  all.clear_groups();
  for (Entry& entry : *all.mutable_providers()) entry.clear_rates();
  return all.DebugString();
}

class LsCommand final : public Subcommand {
  Command declare(Settings& /*defaults*/) override {
    return {"ls",
            "Lists providers, with their state, zone, tags and rates",
            "  roost ls\n  roost ls shop.Orders --by track\n  roost ls --watch\n",
            "[INTERFACE]",
            {Option::text("by", by_, "Sum the providers up by a tag's key, or by zone"),
             Option::boolean("watch", watch_, "Print it again after each change").or_letter('w')}};
  }

  bool run(Invocation& invocation) override {
    invocation.expect_arguments(0, 1);
    if (!invocation.arguments.empty()) interface_ = invocation.arguments.front();
    Runtime& runtime = invocation.start();
    if (watch_) follow(runtime, invocation.json);
    print(survey(runtime, Fleet::read(runtime, interface_)), invocation.json);
    return true;
  }

  report::Providers survey(Runtime& runtime, const Fleet& fleet) const {
    v1::Query query;
    query.set_search(interface_);
    query.set_limit(std::numeric_limits<std::uint32_t>::max());
    const auto status = from_monitor(runtime.client<v1::MonitorClient>().blocking().GetStatus(query));
    std::map<std::pair<std::string, std::string>, const v1::ServerStatus*> heard;
    for (const v1::ServerStatus& server :
         status ? status->servers() : v1::StatusReply::default_instance().servers()) {
      heard[{server.address(), server.instance()}] = &server;
    }

    report::Providers all;
    for (const auto& entry : fleet.listings()) {
      const auto add = [&](const Provider& provider, bool evicted) {
        const auto found = heard.find({provider.address.to_string(), provider.instance});
        *all.add_providers() = describe(entry.first, provider, entry.second.rules, evicted,
                                        found != heard.end() ? found->second : nullptr);
      };
      const Listing& listing = entry.second;
      for (const Provider& provider : listing.providers) add(provider, false);
      for (const VanishedProvider& gone : listing.vanished) {
        const auto same = [&gone](const Provider& listed) { return listed.address == gone.provider.address; };
        if (gone.eviction && std::none_of(listing.providers.begin(), listing.providers.end(), same)) {
          add(gone.provider, true);
        }
      }
      add_routes(entry.first, listing.rules.routes, *all.mutable_routes());
    }
    if (!by_.empty()) add_groups(by_, all);
    return all;
  }

  void print(const report::Providers& all, bool json) const {
    if (json) return print_json(all);
    if (all.providers().empty()) return print_line("nothing is registered");
    print_table(by_.empty() ? rows_of_providers(all) : rows_of_groups(all, by_));
    for (const report::Route& route : all.routes()) {
      print_line(fmt::format("route of {}: {} gets {:g}%", route.interface(), route.tag(), route.percent()));
    }
  }

  // A terminal is redrawn, rates and all. Anything else gets a list only when more than its rates has
  // changed.
  [[noreturn]] void follow(Runtime& runtime, bool json) const {
    const bool redraws = is_terminal(stdout) && !json;
    std::condition_variable changed;
    std::map<std::string, Subscription> watches;
    std::mutex idle;
    std::unique_lock lock(idle);
    for (std::optional<std::string> shown;; changed.wait_for(lock, std::chrono::seconds(1))) {
      try {
        const Fleet fleet = Fleet::read(runtime, interface_);
        for (const auto& [name, listing] : fleet.listings()) {
          if (!watches.contains(name)) {
            watches[name] =
                runtime.watch(name, [&changed](const Result<Listing>& /*listing*/) { changed.notify_one(); });
          }
        }
        const report::Providers all = survey(runtime, fleet);
        const std::string essence = essence_of(all);
        if (std::exchange(shown, essence) == essence && !redraws) continue;
        if (redraws) fmt::print("\x1b[H\x1b[2J");
        if (!json) print_line(fmt::format("at {}", for_people(std::chrono::system_clock::now())));
        print(all, json);
      } catch (const Exception& failure) {
        if (!shown) throw;
        if (std::exchange(shown, failure.what()) != failure.what()) print_failure(failure.error(), json);
      }
    }
  }

  std::string interface_;
  std::string by_;
  bool watch_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_ls() { return std::make_unique<LsCommand>(); }

}  // namespace roost::cli
