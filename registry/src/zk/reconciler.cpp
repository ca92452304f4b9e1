#include "zk/reconciler.h"

namespace roost::zk {

void Reconciler::start(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) session_.listen(path, shared_from_this());
  wake();
}

void Reconciler::wake() {
  wanted_ = true;
  if (running_ || stopped_ || !session_.connected()) return;
  running_ = true;
  retry_.cancel();
  session_.tasks().spawn(run(shared_from_this()));
}

void Reconciler::stop() {
  stopped_ = true;
  retry_.cancel();
}

asio::awaitable<void> Reconciler::run(std::shared_ptr<Reconciler> self) {
  while (self->wanted_ && !self->stopped_ && self->session_.connected()) {
    self->wanted_ = false;
    const Status done = co_await self->reconcile();
    if (done) {
      self->backoff_.reset();
      self->last_failure_.clear();
    } else {
      self->on_failure(done.error());
    }
  }
  self->running_ = false;
}

void Reconciler::on_failure(const Error& error) {
  if (stopped_) return;
  // The session reports a lost connection itself, and a failure that repeats is reported once.
  const bool routine = error.cause() == Cause::registry_unreachable || error.code() == Code::aborted;
  if (!routine && std::exchange(last_failure_, error.message()) != error.message()) {
    log().error("{}; will keep trying", error.message());
  }
  EventLoop& loop = session_.loop();
  retry_.start(loop.timers(), loop.now() + backoff_.next(loop.random()));
}

}  // namespace roost::zk
