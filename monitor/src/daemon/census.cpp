#include "daemon/census.h"

#include "base/text.h"
#include "daemon/translate.h"
#include "directory/paths.h"
#include "directory/records.h"

namespace roost::monitor {
namespace {

// An instance id goes into a path, so a provider with any other is not judged.
bool is_plain(const std::string& instance) { return is_word(instance, "-_") && instance.size() <= 64; }

}  // namespace

Census::Census(zk::Session& session, Judge& judge, const std::string& own_address)
    : session_(session), roster_(judge.roster()) {
  const auto watch = [this](const char* directory, DirectoryWatch::Report report) {
    watches_.push_back(DirectoryWatch::open(session_, directory, std::move(report)));
  };
  watch(paths::kInterfaces,
        [this](const std::string& name, const std::string* data) { on_interface(name, data != nullptr); });
  watch(paths::kEvictions, [this](const std::string& instance, const std::string* data) {
    data != nullptr ? roster_.recorded(read_eviction_of(instance, *data, now()), now())
                    : roster_.lifted(instance, now());
  });
  watch(paths::kBallots, [&judge, own_address](const std::string& monitor, const std::string* data) {
    judge.ballots().erase(monitor);
    if (data != nullptr && monitor != own_address) judge.ballots()[monitor] = ballot_in(*data);
  });
  if (!judge.rules().dry_run) return;
  watch(paths::kMonitors, [this](const std::string& monitor, const std::string* data) {
    monitors_.erase(monitor);
    if (data != nullptr) monitors_.insert(monitor);
  });
}

void Census::close() {
  for (const auto& watch : watches_) watch->close();
  for (const auto& [name, interface] : interfaces_) interface.watch->close();
  rules_.stop();
}

bool Census::current() const {
  return std::all_of(watches_.begin(), watches_.end(), std::mem_fn(&DirectoryWatch::current));
}

bool Census::whole() const {
  return current() && rules_.known() &&
         std::all_of(interfaces_.begin(), interfaces_.end(),
                     [](const auto& interface) { return interface.second.watch->current(); });
}

void Census::on_interface(const std::string& name, bool present) {
  if (!present) {
    const auto gone = interfaces_.extract(name);
    if (!gone) return;
    gone.mapped().watch->close();
    for (const auto& [node, key] : gone.mapped().keys) roster_.unlisted(name, key, now());
  } else if (check_interface_name(name) && name != kMonitorInterface && !interfaces_.contains(name)) {
    Interface& added = interfaces_[name];
    added.watch =
        DirectoryWatch::open(session_, paths::directory(name),
                             [this, interface = name](const std::string& node, const std::string* data) {
                               on_provider(interface, node, data);
                             });
  }
}

void Census::on_provider(const std::string& interface, const std::string& name, const std::string* data) {
  auto& keys = interfaces_.at(interface).keys;
  std::optional<Provider> provider;
  if (auto read = data != nullptr ? read_provider(name, *data) : not_found({})) provider = std::move(*read);
  if (provider && (!is_plain(provider->instance) || provider->address.to_string() != name)) {
    provider->instance.clear();
    provider->heartbeats = false;
  }
  const std::string key = provider ? Roster::key_of(*provider) : "";
  if (const auto old = keys.extract(name); old && old.mapped() != key) {
    roster_.unlisted(interface, old.mapped(), now());
  }
  if (!provider) return;
  keys[name] = key;
  roster_.listed(interface, *provider, now());
}

void Census::end_expired_cordons() {
  std::erase_if(cordons_, [this](const auto& entry) {
    if (now() < entry.second.until) return false;
    roster_.tell({Event::Kind::uncordon, now(), entry.first, "the cordon ran out"});
    return true;
  });
}

void Census::on_rules() {
  end_expired_cordons();
  const std::map<std::string, Cordon> before = std::exchange(cordons_, rules_.book().cordons);
  std::erase_if(cordons_, [this](const auto& entry) { return entry.second.until <= now(); });
  for (const auto& [address, cordon] : before) {
    if (!cordons_.contains(address)) {
      roster_.tell({Event::Kind::uncordon, now(), address, "the cordon was lifted"});
    }
  }
  for (const auto& [address, cordon] : cordons_) {
    if (const auto known = before.find(address); known != before.end() && known->second == cordon) continue;
    const std::string length =
        is_forever(cordon.until - now())
            ? "until it is lifted"
            : "for " + format_duration(std::chrono::round<std::chrono::seconds>(cordon.until - now()));
    roster_.tell({Event::Kind::cordon, now(), address,
                  fmt::format("{} ({}){}{}", cordon.reason.empty() ? "no reason was given" : cordon.reason,
                              length, cordon.by.empty() ? "" : ", by ", cordon.by)});
  }
}

}  // namespace roost::monitor
