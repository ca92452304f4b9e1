#include "daemon/executor.h"

#include "daemon/translate.h"
#include "directory/evictions.h"

namespace roost::monitor {

namespace {

constexpr Duration kWaitAfterRefusal = std::chrono::seconds(1);

}  // namespace

std::string Executor::refusal() const {
  return session().loop().now() < retry_at_ + kWaitAfterRefusal ? refusal_ : "";
}

void Executor::carry_out(std::vector<Order> orders, std::optional<std::string> term, TimePoint stale_at) {
  if (busy_ || orders.empty() || session().loop().now() < retry_at_) return;
  orders_ = std::move(orders);
  term_ = std::move(term);
  stale_at_ = stale_at;
  wake();
}

// One order's failure does not hold up the others.
asio::awaitable<Status> Executor::reconcile() {
  busy_ = true;
  Status outcome;
  const std::vector<Order> orders = std::exchange(orders_, {});
  for (const Order& order : orders) {
    if (session().loop().now() >= stale_at_) break;
    const Status done = co_await execute(order);
    if (outcome) outcome = done;
  }
  busy_ = false;
  if (outcome || outcome.error().cause() == Cause::registry_unreachable) co_return Status();
  retry_at_ = session().loop().now() + kWaitAfterRefusal;
  if (std::exchange(refusal_, outcome.error().message()) != outcome.error().message()) {
    log().error("{}", refusal_);
  }
  co_return Status();
}

asio::awaitable<Status> Executor::execute(const Order& order) {
  const std::string& instance = order.subject.provider.instance;
  if (order.kind == Order::Kind::examine) {
    const Result<bool> held = co_await holds_session(session(), instance);
    if (!held) co_return held.error();
    roster_.examined(instance, *held, session().loop().now());
    co_return Status();
  }
  if (term_) {
    const Status written = co_await write(order);
    if (!written) co_return written;
  }
  if (order.kind == Order::Kind::evict) roster_.recorded(order.subject, session().loop().now());
  if (order.kind == Order::Kind::lift) roster_.lifted(instance, session().loop().now());
  if (order.kind == Order::Kind::remove) roster_.removed(instance);
  co_return Status();
}

asio::awaitable<Status> Executor::write(const Order& order) const {
  if (order.kind == Order::Kind::lift) {
    return remove_eviction(session(), *term_, order.subject.provider.instance);
  }
  const auto act = order.kind == Order::Kind::evict ? record_eviction : remove_nodes;
  return act(session(), *term_, to_message(order.subject, monitor_));
}

}  // namespace roost::monitor
