#include "daemon/evictor.h"

#include <set>

#include "daemon/identity.h"
#include "directory/evictions.h"
#include "directory/paths.h"
#include "directory/records.h"

namespace roost::monitor {

Evictor::Evictor(zk::Session& session, const Rules& rules, std::string monitor_address)
    : Reconciler(session),
      tick_period_(rules.heartbeat_period() / 2),
      clock_(session.loop().now(), rules.heartbeat_period()),
      // Later, since a pass changes the roster, which is in the middle of a change now.
      roster_(rules, std::move(monitor_address), log(), [this] {
        this->session().loop().post([weak = weak_from_this()] {
          if (const auto self = weak.lock()) self->wake();
        });
      }) {}

void Evictor::begin() {
  start({paths::kEvictions});
  tick();
}

void Evictor::heard(const v1::BeatRequest& beat, const std::shared_ptr<Remote>& connection) {
  roster_.heard(beat, connection, now());
}

// Time counts only while ZooKeeper answers. Otherwise the monitor may be unlisted, or cut off from
// everything, and the servers' silence its own fault. The session would take many seconds to notice.
TimePoint Evictor::now() {
  const TimePoint real = session().loop().now();
  const bool in_contact = session().connected() && (!asked_at_ || real - *asked_at_ < tick_period_);
  return in_contact ? clock_.read(real) : clock_.skip_to(real);
}

asio::awaitable<void> Evictor::confirm_contact(std::shared_ptr<Evictor> self) {
  co_await self->session().exists(paths::kEvictions, zk::Watch::no);
  self->now();
  self->asked_at_.reset();
}

void Evictor::tick() {
  roster_.advance(now());
  EventLoop& loop = session().loop();
  if (!asked_at_) {
    asked_at_ = loop.now();
    session().tasks().spawn(confirm_contact(std::static_pointer_cast<Evictor>(shared_from_this())));
  }
  ticker_.start(loop.timers(), loop.now() + tick_period_);
}

// The roster may change at each await, so every step looks its instance up afresh. One step's failure
// does not hold up the others.
asio::awaitable<Status> Evictor::reconcile() {
  const zk::Response listed = co_await session().watch_children(paths::kEvictions);
  if (!listed.answered()) co_return listed.error("list the evictions");
  const std::set<std::string> stored(listed.children.begin(), listed.children.end());

  std::vector<asio::awaitable<Status>> steps;
  for (const auto& [instance, eviction] : roster_.evictions()) {
    stored.contains(instance) ? roster_.recorded(instance) : steps.push_back(record(instance));
  }
  for (const std::string& instance : roster_.endings()) steps.push_back(end(instance));
  for (const std::string& instance : roster_.suspects()) steps.push_back(examine(instance));
  for (const std::string& instance : stored) {
    if (!roster_.evictions().contains(instance) && !roster_.endings().contains(instance)) {
      steps.push_back(adopt(instance));
    }
  }

  Status outcome;
  for (auto& step : steps) {
    const Status done = co_await std::move(step);
    if (!done && outcome) outcome = done;
  }
  co_return outcome;
}

asio::awaitable<Status> Evictor::record(std::string instance) {
  const auto wanted = roster_.evictions().find(instance);
  if (wanted == roster_.evictions().end()) co_return Status();
  const Status written = co_await record_eviction(session(), wanted->second);
  if (written) roster_.recorded(instance);
  co_return written;
}

asio::awaitable<Status> Evictor::end(std::string instance) {
  if (!roster_.endings().contains(instance)) co_return Status();
  const Status removed = co_await remove_eviction(session(), instance);
  if (removed) roster_.ended(instance);
  co_return removed;
}

asio::awaitable<Status> Evictor::examine(std::string instance) {
  const Result<bool> running = co_await holds_session(session(), instance);
  if (!running) co_return running.error();
  roster_.examined(instance, *running);
  co_return Status();
}

// A record bars its instance whatever it holds, so one that cannot be read is adopted too, and so ends in
// time.
asio::awaitable<Status> Evictor::adopt(std::string instance) {
  const std::string path = paths::eviction(instance);
  const zk::Response stored = co_await session().get(path);
  if (!stored.ok()) co_return stored.missing() ? Status() : stored.error("read " + path);

  Result<v1::EvictionRecord> read = read_eviction(stored.data);
  const Status usable = read ? check_identity(instance, read->address(), read->interfaces()) : read.error();
  v1::EvictionRecord record;
  if (usable) {
    record = std::move(*read);
  } else {
    record.set_address(instance);
    record.set_reason("its record cannot be read: " + usable.error().message());
  }
  record.set_instance(instance);
  roster_.adopt(record, now());
  co_return Status();
}

}  // namespace roost::monitor
