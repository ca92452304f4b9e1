#include "daemon/monitor.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/translate.h"

namespace roost::monitor {
namespace {

using Kind = Event::Kind;

constexpr Duration kLongestTick = std::chrono::milliseconds(100);

bool has_descriptors() {
  const int descriptor = eventfd(0, EFD_CLOEXEC);
  return descriptor >= 0 && ::close(descriptor) == 0;
}

void write_to_log(const Log& log, const Event& event) {
  static const std::map<Kind, std::pair<std::string_view, bool>> kForms{
      {Kind::join, {"{} has joined: {}", false}},
      {Kind::drain, {"{} has left: {}", false}},
      {Kind::session_loss, {"{} has lost its session: {}", true}},
      {Kind::crash, {"{} has crashed: {}", true}},
      {Kind::eviction, {"evicted {}: {}", true}},
      {Kind::readmission, {"re-admitted {}: {}", false}},
      {Kind::cordon, {"{} is cordoned: {}", false}},
      {Kind::uncordon, {"{} is no longer cordoned: {}", false}},
      {Kind::guard_on, {"{}evicting nobody; {}", true}},
      {Kind::guard_off, {"{}the guard is off; {}", false}},
      {Kind::first_heartbeat, {"following {} ({})", false}},
      {Kind::unheard, {"{} has never been heard: {}", true}},
      {Kind::idle, {"{} sent {}", true}},
      {Kind::held, {"{} is unstable, but stays: {}", true}},
      {Kind::forgotten, {"forgot {}: {}", false}}};
  const auto& [form, grave] = kForms.at(event.kind);
  if (event.pretended) {
    return log.warn("in a dry run: {}", fmt::format(fmt::runtime(form), event.address, event.evidence));
  }
  grave ? log.warn(fmt::runtime(form), event.address, event.evidence)
        : log.info(fmt::runtime(form), event.address, event.evidence);
}

}  // namespace

Monitor::Monitor(zk::Session& session, const Rules& rules, Inbox& inbox, std::string address)
    : session_(session),
      inbox_(inbox),
      address_(std::move(address)),
      judge_(rules, now()),
      election_(std::make_shared<Election>(session, address_, !rules.dry_run)),
      executor_(std::make_shared<Executor>(session, judge_.roster(), address_)),
      history_(std::make_shared<History>(session, address_, rules.idle, rules.dry_run)) {
  election_->begin();
  tick();
}

void Monitor::close() {
  ticker_.cancel();
  census_.close();
  prober_.close();
  election_->stop();
  executor_->stop();
  history_->close();
  instances_by_connection_.clear();
}

void Monitor::tick() {
  const Rules& rules = judge_.rules();
  read_inbox();
  census_.end_expired_cordons();
  standing_ = {impairment(), election_->term().has_value()};
  Judge::Review review = judge_.review(standing_, now());
  for (const Dossier* server : review.to_probe) prober_.probe(*server);
  if (review.ballot != ballot_) election_->cast(to_data(ballot_ = std::move(review.ballot)));
  executor_->carry_out(std::move(review.orders), election_->term(), now() + rules.overdue());

  for (const Event& event : judge_.roster().take_events()) announce(event);
  // With none elected, the first of the dry runs writes what they all see.
  const bool first = census_.monitors().empty() || address_ <= *census_.monitors().begin();
  const bool stands_in = rules.dry_run && session_.connected() && leader().empty() && first;
  const bool writing = stands_in || election_->term();
  // What it finds on first reading the registry is no news, and the history can tell only until it starts to
  // write.
  if (!writing || census_.whole()) history_->set_role(writing, election_->term());
  ticker_.start(session_.loop().timers(), now() + std::min(kLongestTick, rules.heartbeat_period() / 2));
}

void Monitor::read_inbox() {
  const TimePoint time = now();
  for (const auto& [connection, beat] : inbox_.take()) {
    if (!beat) {
      const auto closed = instances_by_connection_.extract(connection);
      if (!closed) continue;
      for (const std::string& instance : closed.mapped()) judge_.roster().disconnected(instance, time);
    } else if (judge_.roster().heard(*beat, time)) {
      ++heartbeats_;
      std::vector<std::string>& instances = instances_by_connection_[connection];
      std::erase(instances, beat->instance);
      if (!beat->leaving) instances.push_back(beat->instance);
    }
  }
}

// Without ZooKeeper it may be unlisted, or cut off from everything. The session would take many seconds to
// notice.
std::string Monitor::impairment() {
  const bool due = now() - asked_at_ >= judge_.rules().heartbeat_period();
  if (!session_.connected() || (due && !answered_)) return "ZooKeeper does not answer";
  if (due) session_.tasks().spawn(confirm_contact());
  if (!census_.current()) return "the registry has not been read";
  return has_descriptors() ? "" : "this monitor is out of file descriptors";
}

asio::awaitable<void> Monitor::confirm_contact() {
  asked_at_ = now();
  answered_ = false;
  co_await session_.exists("/", zk::Watch::no);
  answered_ = true;
}

void Monitor::announce(const Event& event) {
  write_to_log(session_.loop().log(), event);
  if (event.kind == Kind::eviction && !judge_.rules().dry_run) {
    for (const auto& [connection, instances] : instances_by_connection_) {
      if (std::count(instances.begin(), instances.end(), event.instance) != 0) {
        connection->disconnect("evicted: " + event.evidence);
      }
    }
  }
  auto message = to_message(event);
  if (!message) return;
  ++events_[message->kind()];
  const bool own_state = event.kind == Kind::guard_on || event.kind == Kind::guard_off;
  if (event.pretended) {
    history_->add_own(std::move(*message));
  } else if (!own_state || standing_.elected) {
    history_->add(std::move(*message));
  }
}

}  // namespace roost::monitor
