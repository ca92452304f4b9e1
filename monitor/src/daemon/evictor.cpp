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

// Servers find the monitor in ZooKeeper. Without a session it may be unlisted, and their silence its own
// fault.
TimePoint Evictor::now() {
  const TimePoint real = session().loop().now();
  return session().connected() ? clock_.read(real) : clock_.skip_to(real);
}

void Evictor::tick() {
  roster_.advance(now());
  EventLoop& loop = session().loop();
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
    if (!stored.contains(instance)) steps.push_back(record(instance));
  }
  for (const auto& [instance, ending] : roster_.endings()) steps.push_back(end(instance));
  for (const std::string& instance : stored) {
    if (!roster_.evictions().contains(instance) && !roster_.endings().contains(instance))
      steps.push_back(adopt(instance));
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
  const auto wanted = roster_.endings().find(instance);
  if (wanted == roster_.endings().end()) co_return Status();
  const Roster::Ending ending = wanted->second;
  if (ending == Roster::Ending::lifted) {
    const Status lifted = co_await lift_eviction(session(), instance);
    if (lifted) roster_.ended(instance, ending);
    co_return lifted;
  }
  const Result<bool> discarded = co_await discard_eviction(session(), instance);
  if (!discarded) co_return discarded.error();
  *discarded ? roster_.ended(instance, ending) : roster_.still_alive(instance);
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
