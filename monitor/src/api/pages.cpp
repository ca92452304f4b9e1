#include "api/pages.h"

#include <fmt/ranges.h>
#include <google/protobuf/util/json_util.h>

#include "api/dashboard_files.h"
#include "api/status.h"
#include "base/text.h"

namespace roost::monitor {

Page metrics_of(const Monitor& monitor) {
  v1::Query query;
  query.set_limit(1);
  const v1::StatusReply status = status_of(monitor, query);
  std::string text;
  const auto family = [&text](std::string_view name, std::string_view help) {
    text += fmt::format("# HELP roost_monitor_{0} {1}\n# TYPE roost_monitor_{0} {2}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge");
  };
  const auto single = [&](std::string_view name, std::string_view help, std::uint64_t value) {
    family(name, help);
    text += fmt::format("roost_monitor_{} {}\n", name, value);
  };
  single("elected", "Whether this monitor is the one that acts.", monitor.standing().elected ? 1 : 0);
  single("self_preservation", "Whether too many servers are silent for any to be evicted.",
         monitor.judge().preserving() ? 1 : 0);
  single("impaired", "Whether it lacks ZooKeeper, leave to write there, or file descriptors.",
         status.stale().empty() && monitor.refusal().empty() ? 0 : 1);
  single("heartbeats_total", "Heartbeats from registered servers.", monitor.heartbeats());

  family("servers", "Servers by state.");
  for (int state = 1; state <= v1::ServerStatus::State_MAX; ++state) {
    const std::string& name = v1::ServerStatus::State_Name(state);
    const auto count = status.servers_by_state().find(name);
    text += fmt::format("roost_monitor_servers{{state=\"{}\"}} {}\n", lower_case(name),
                        count != status.servers_by_state().end() ? count->second : 0);
  }
  family("events_total", "Events that this monitor has seen.");
  for (int kind = 1; kind <= v1::Event::Kind_MAX; ++kind) {
    const auto count = monitor.events().find(static_cast<v1::Event::Kind>(kind));
    text +=
        fmt::format("roost_monitor_events_total{{kind=\"{}\"}} {}\n", lower_case(v1::Event::Kind_Name(kind)),
                    count != monitor.events().end() ? count->second : 0);
  }
  return {"text/plain; version=0.0.4; charset=utf-8", text};
}

Page targets_among(const v1::StatusReply& status) {
  std::vector<std::string> groups;
  for (const v1::ServerStatus& server : status.servers()) {
    if (server.state() == v1::ServerStatus::CRASHED || server.state() == v1::ServerStatus::DRAINED) continue;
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

std::map<std::string, std::function<Result<Page>()>> dashboard() {
  const auto file = [](const char* type, const char* text) {
    return [=] { return Page{fmt::format("text/{}; charset=utf-8", type), text}; };
  };
  return {{"/", file("html", kDashboardHtml)},
          {"/dashboard.css", file("css", kDashboardCss)},
          {"/dashboard.js", file("javascript", kDashboardJs)}};
}

}  // namespace roost::monitor
