#include "api/status.h"

#include <fmt/ranges.h>
#include <google/protobuf/util/time_util.h>

#include <span>

#include "base/text.h"
#include "directory/records.h"

namespace roost::monitor {
namespace {

using State = v1::ServerStatus::State;
using v1::ServerStatus;

class Matcher {
 public:
  explicit Matcher(const v1::Query& query)
      : limit(query.limit() == 0 ? 1000 : query.limit()),
        search_(lower_case(query.search().substr(0, 1000))),
        words_(split_list(search_, ' ')) {
    const auto parsed = Endpoint::parse(query.address());
    address_ = parsed ? parsed->to_string() : query.address();
  }

  template <class Describe>
  bool matches(const std::string& address, Describe describe) const {
    if (!address_.empty() && address != address_) return false;
    const std::string text = words_.empty() ? "" : lower_case(fmt::format("{} {}", address, describe()));
    return std::all_of(words_.begin(), words_.end(),
                       [&text](std::string_view word) { return text.find(word) != std::string::npos; });
  }

  const std::size_t limit;

 private:
  std::string address_;
  const std::string search_;
  const std::vector<std::string_view> words_;
};

std::string in_words(Duration time) {
  return format_duration(std::chrono::ceil<std::chrono::milliseconds>(time) / 100 * 100);
}

struct Row {
  State state;
  std::string address;
  const Dossier* server;
  const Cordon* cordon;
};

State state_of(const Row& row, const Rules& rules, TimePoint now) {
  const Dossier& server = *row.server;
  if (server.leaving) return ServerStatus::DRAINED;
  if (server.gone()) return ServerStatus::CRASHED;
  if (server.eviction) return ServerStatus::EVICTED;
  if (!server.listed()) return ServerStatus::UNLISTED;
  if (server.heard && now - server.last_word >= rules.overdue()) return ServerStatus::SILENT;
  if (!server.stuck.empty()) return ServerStatus::STUCK;
  if (!server.heard && server.probe) return ServerStatus::UNHEARD;
  return row.cordon != nullptr ? ServerStatus::CORDONED : ServerStatus::SERVING;
}

std::string detail_of(const Row& row, TimePoint now) {
  const Dossier& server = *row.server;
  std::vector<std::string> parts;
  if (row.state == ServerStatus::EVICTED) {
    parts.push_back(fmt::format("{}{}; it returns after {} more of clean heartbeats",
                                server.eviction->pretended ? "in a dry run: " : "", server.eviction->reason,
                                in_words(server.stability.spell_left())));
  }
  if (row.state == ServerStatus::SILENT) {
    parts.push_back(fmt::format("no heartbeat for {}", in_words(now - server.last_word)));
  }
  if (row.state == ServerStatus::STUCK) parts.push_back(server.stuck);
  if (row.state == ServerStatus::UNLISTED) parts.emplace_back("its nodes have vanished");
  if (row.state == ServerStatus::UNHEARD) {
    parts.push_back(fmt::format("no heartbeat has reached this monitor, and its port {}",
                                server.probe == Probe::answered ? "answers" : "does not answer"));
  }
  if (server.crashed) parts.emplace_back("its port refuses connections");
  if (!server.hold.empty()) parts.push_back(fmt::format("not evicted, since {}", server.hold));
  if (row.cordon != nullptr) parts.push_back(fmt::format("cordoned: {}", row.cordon->reason));
  if (!server.provider.heartbeats) parts.emplace_back("it sends no heartbeats, and is not judged");
  return fmt::format("{}", fmt::join(parts, "; "));
}

Load load_of(const Row& row, const Dossier::Role& role, const Rules& rules, TimePoint now) {
  return row.server->expected() && now - row.server->last_word < rules.overdue() ? role.load : Load();
}

void add_load(v1::Traffic& traffic, const std::string& interface, const Load& load) {
  traffic.set_interface(interface);
  traffic.set_calls_per_second(traffic.calls_per_second() + load.calls_per_second);
  traffic.set_errors_per_second(traffic.errors_per_second() + load.errors_per_second);
  traffic.set_p50_ms(std::max(traffic.p50_ms(), load.p50_ms));
  traffic.set_p99_ms(std::max(traffic.p99_ms(), load.p99_ms));
}

void describe(const Row& row, const Monitor& monitor, v1::ServerStatus& status) {
  const Dossier& server = *row.server;
  const TimePoint now = monitor.now();
  const auto& weights = monitor.traffic_rules().weights;
  status.set_address(row.address);
  status.set_instance(server.provider.instance);
  status.set_state(row.state);
  status.set_detail(detail_of(row, now));
  status.set_implementation(server.provider.implementation);
  status.set_zone(server.provider.zone);
  status.mutable_tags()->insert(server.provider.tags.begin(), server.provider.tags.end());
  status.set_weight(weights.contains(row.address) ? weights.at(row.address) : server.provider.weight);
  for (const auto& [interface, role] : server.roles) {
    add_load(*status.add_traffic(), interface, load_of(row, role, monitor.judge().rules(), now));
  }
  for (const TimePoint time :
       server.eviction ? server.eviction->idle_events : server.stability.idle_events()) {
    *status.add_idle_events() = to_wall_time(time);
  }
  if (server.eviction) {
    *status.mutable_spell_left() =
        google::protobuf::util::TimeUtil::NanosecondsToDuration(server.stability.spell_left().count());
  }
  status.set_unmetered(server.unmetered);
  status.set_timeline(server.timeline.to_string());
}

std::string search_text_of(const Row& row) {
  const Provider& provider = row.server->provider;
  std::string text =
      fmt::format("{} {} {} {} {}", ServerStatus::State_Name(row.state), provider.instance,
                  provider.implementation, provider.zone, fmt::join(row.server->interfaces(), " "));
  for (const auto& [key, value] : provider.tags) text += fmt::format(" {}={}", key, value);
  return text;
}

}  // namespace

v1::StatusReply status_of(const Monitor& monitor, const v1::Query& query) {
  const Rules& rules = monitor.judge().rules();
  const auto& cordons = monitor.traffic_rules().cordons;
  const TimePoint now = monitor.now();
  const Matcher matcher(query);
  v1::StatusReply reply;
  reply.set_monitor(monitor.address());
  reply.set_leader(monitor.leader());
  reply.set_dry_run(rules.dry_run);
  reply.set_stale(monitor.standing().impairment);
  reply.mutable_guards()->Add(monitor.judge().guards().begin(), monitor.judge().guards().end());
  if (const std::string refusal = monitor.refusal(); !refusal.empty()) reply.add_guards(refusal);
  *reply.mutable_timeline_step() =
      google::protobuf::util::TimeUtil::NanosecondsToDuration(Timeline::step(rules).count());

  std::vector<Row> rows;
  std::map<std::string_view, v1::InterfaceStatus> interfaces;
  for (const auto& [key, server] : monitor.judge().roster().all()) {
    Row row{ServerStatus::SERVING, server.provider.address.to_string(), &server, nullptr};
    if (const auto found = cordons.find(row.address); found != cordons.end() && now < found->second.until) {
      row.cordon = &found->second;
    }
    row.state = state_of(row, rules, now);
    ++(*reply.mutable_servers_by_state())[ServerStatus::State_Name(row.state)];
    if (!matcher.matches(row.address, [&row] { return search_text_of(row); })) continue;
    for (const auto& [name, role] : server.roles) {
      v1::InterfaceStatus& interface = interfaces[name];
      add_load(*interface.mutable_traffic(), name, load_of(row, role, rules, now));
      interface.set_listed(interface.listed() + (role.listed ? 1 : 0));
      interface.set_evicted(interface.evicted() + (row.state == ServerStatus::EVICTED ? 1 : 0));
    }
    rows.push_back(std::move(row));
  }
  reply.set_matches(static_cast<std::uint32_t>(rows.size()));
  for (auto& [name, interface] : interfaces) *reply.add_interfaces() = std::move(interface);
  const auto shown = std::span(rows).first(std::min(rows.size(), matcher.limit));
  std::partial_sort(rows.begin(), rows.begin() + std::ssize(shown), rows.end(),
                    [](const Row& left, const Row& right) {
                      return std::tie(left.state, left.address, left.server->provider.instance) <
                             std::tie(right.state, right.address, right.server->provider.instance);
                    });
  for (const Row& row : shown) describe(row, monitor, *reply.add_servers());
  return reply;
}

v1::HistoryReply history_of(const Monitor& monitor, const v1::Query& query) {
  const Matcher matcher(query);
  const auto wanted = [&matcher](const v1::Event& event) {
    return matcher.matches(event.address(), [&event] {
      return fmt::format("{} {} {} {}", v1::Event::Kind_Name(event.kind()), event.instance(),
                         event.evidence(), fmt::join(event.interfaces(), " "));
    });
  };
  v1::HistoryReply reply;
  for (const v1::Event* event : monitor.chronicle().find(wanted, matcher.limit)) *reply.add_events() = *event;
  return reply;
}

}  // namespace roost::monitor
