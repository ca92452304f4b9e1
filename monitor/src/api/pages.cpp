#include "api/pages.h"

#include <fmt/ranges.h>
#include <google/protobuf/util/json_util.h>

#include "api/dashboard_files.h"
#include "api/status.h"
#include "base/text.h"

namespace roost::monitor {

void write_metrics(const Monitor& monitor, MetricSheet& sheet) {
  v1::Query query;
  query.set_limit(1);
  const v1::StatusReply status = status_of(monitor, query);
  sheet.gauge("roost_monitor_elected", "Whether this monitor is the one that acts.",
              monitor.standing().elected);
  sheet.gauge("roost_monitor_self_preservation", "Whether too many servers are silent for any to be evicted.",
              monitor.judge().preserving());
  sheet.gauge("roost_monitor_impaired",
              "Whether it lacks ZooKeeper, leave to write there, or file descriptors.",
              !status.stale().empty() || !monitor.refusal().empty());
  sheet.counter("roost_monitor_heartbeats_total", "Heartbeats from registered servers.",
                monitor.heartbeats());
  for (int state = 1; state <= v1::ServerStatus::State_MAX; ++state) {
    const std::string& name = v1::ServerStatus::State_Name(state);
    const auto count = status.servers_by_state().find(name);
    sheet.gauge("roost_monitor_servers", "Servers by state.",
                count != status.servers_by_state().end() ? count->second : 0, {{"state", lower_case(name)}});
  }
  for (int kind = 1; kind <= v1::Event::Kind_MAX; ++kind) {
    const auto count = monitor.events().find(static_cast<v1::Event::Kind>(kind));
    sheet.counter("roost_monitor_events_total", "Events that this monitor has seen.",
                  count != monitor.events().end() ? count->second : 0,
                  {{"kind", lower_case(v1::Event::Kind_Name(kind))}});
  }
}

Page targets_among(const v1::StatusReply& status) {
  std::vector<std::string> groups;
  for (const v1::ServerStatus& server : status.servers()) {
    if (server.state() == v1::ServerStatus::CRASHED || server.state() == v1::ServerStatus::DRAINED) continue;
    if (server.unmetered()) continue;
    v1::TargetGroup group;
    group.add_targets(server.address());
    std::string interfaces(1, ',');
    for (const v1::Traffic& traffic : server.traffic()) interfaces += traffic.interface() + ",";
    std::map<std::string, std::string> labels{
        {"__meta_roost_interfaces", interfaces},
        {"__meta_roost_state", lower_case(v1::ServerStatus::State_Name(server.state()))},
        {"__meta_roost_zone", server.zone()}};
    for (const auto& [key, value] : server.tags()) {
      std::string name = fmt::format("__meta_roost_tag_{}", key);
      const auto is_odd = [](char letter) { return !is_word(std::string_view(&letter, 1), "_"); };
      std::replace_if(name.begin(), name.end(), is_odd, '_');
      labels[name] = value;
    }
    group.mutable_labels()->insert(labels.begin(), labels.end());
    if (!google::protobuf::util::MessageToJsonString(group, &groups.emplace_back()).ok()) groups.pop_back();
  }
  return {"application/json", fmt::format("[{}]", fmt::join(groups, ",\n"))};
}

Pages dashboard() {
  const auto file = [](const char* type, const char* text) {
    return [=] { return Page{fmt::format("text/{}; charset=utf-8", type), text}; };
  };
  return {{"/", file("html", kDashboardHtml)},
          {"/dashboard.css", file("css", kDashboardCss)},
          {"/dashboard.js", file("javascript", kDashboardJs)}};
}

}  // namespace roost::monitor
