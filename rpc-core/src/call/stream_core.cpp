#include "roost/call/stream_core.h"

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "io/loop_group.h"

namespace roost::detail {
namespace {

constexpr std::int64_t kCreditStep = StreamCore::kWindow / 4;

std::int64_t cost_of(std::size_t size) { return static_cast<std::int64_t>(size) + StreamCore::kMessageCost; }

// Even an empty message has its place in the inbox, and the smallest of blocks.
std::size_t weight_of_message(std::size_t size) { return size + 2 * sizeof(StoredMessage); }

Error short_of_memory() {
  return resource_exhausted("the server is at its limit of memory for messages that wait to be read");
}

}  // namespace

StreamCore::Step StreamCore::try_read(StoredMessage& message) {
  const std::scoped_lock lock(mutex_);
  if (end_ == End::handler && outcome_ && !*outcome_) throw StreamBroken(outcome_->error());
  if (inbox_.empty()) return ready(Want::message) ? Step::over : Step::wait;
  message = std::move(inbox_.front());
  inbox_.pop_front();
  count_held(unread_ - weight_of_message(message.view().size()), unwritten_);
  gzipped_ = message.gzipped;
  read_bytes_ += cost_of(message.view().size());
  if (read_bytes_ >= kCreditStep) flush_soon();
  return Step::done;
}

StreamCore::Step StreamCore::try_write(Result<Buffer>& message) {
  std::unique_lock lock(mutex_);
  if (outcome_ || closed_) return Step::over;
  if (message && credit_ <= 0) {
    if (count_held(unread_, message->size())) return Step::wait;
    lock.unlock();
    abort(short_of_memory());
    return Step::over;
  }
  if (unwritten_ != 0) count_held(unread_, 0);
  if (!message || message->size() > peer_limit_) {
    const Error error =
        message ? message_too_large(message->size(), peer_limit_, "the receiver's") : message.error();
    lock.unlock();
    abort(error);
    return Step::over;
  }
  written_ = true;
  credit_ -= cost_of(message->size());
  if (outbox_.empty() && may_send_now()) {
    outlet_->send_message(id_, *message, gzip_);
  } else {
    outbox_.emplace_back(std::move(*message), gzip_);
    flush_soon();
  }
  return Step::done;
}

bool StreamCore::count_held(std::size_t unread, std::size_t unwritten) {
  const std::size_t before = std::exchange(unread_, unread) + std::exchange(unwritten_, unwritten);
  const std::size_t steps = (unread + unwritten) / kHeldStep;
  return before / kHeldStep == steps || !on_held_ || on_held_(steps * kHeldStep);
}

bool StreamCore::ready(Want want) const {
  if (outcome_) return true;
  return want == Want::message ? !inbox_.empty() || peer_ended_ : credit_ > 0 || closed_;
}

asio::awaitable<void> StreamCore::wait(Want want) {
  auto enlist = [self = shared_from_this(), want](auto handler) {
    if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
      // The coroutine's next co_await then throws, as after any cancelled operation.
      slot.assign([self](asio::cancellation_type /*type*/) {
        const std::scoped_lock lock(self->mutex_);
        self->wake(true);
      });
    }
    auto executor =
        asio::prefer(asio::get_associated_executor(handler), asio::execution::outstanding_work.tracked);
    auto resume = [shared = std::make_shared<decltype(handler)>(std::move(handler))] {
      std::move (*shared)();
    };
    const std::scoped_lock lock(self->mutex_);
    self->waiters_.push_back({want, std::move(resume), std::move(executor)});
    self->wake();
  };
  return asio::async_initiate<const asio::use_awaitable_t<>&, void()>(std::move(enlist), asio::use_awaitable);
}

void StreamCore::block(Want want) {
  if (const Status allowed = check_may_block("a blocking stream"); !allowed) return abort(allowed.error());
  std::unique_lock lock(mutex_);
  while (!ready(want)) {
    ++blocked_threads_;
    loop_.count_waiting(1);
    changed_.wait(lock);
  }
}

// Waiters are posted, so that one wake-up serves all the messages of a read.
void StreamCore::wake(bool all) {
  if (blocked_threads_ != 0) {
    loop_.count_waiting(-std::exchange(blocked_threads_, 0));
    changed_.notify_all();
  }
  if (waiters_.empty()) return;
  waiters_.remove_if([this, all](Waiter& waiter) {
    if (!all && !ready(waiter.want)) return false;
    asio::post(waiter.executor, std::move(waiter.resume));
    return true;
  });
}

void StreamCore::close_writing() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  flush_soon();
  wake();
}

void StreamCore::set_gzip(std::optional<bool> wanted) {
  const std::scoped_lock lock(mutex_);
  gzip_ = wanted;
}

bool StreamCore::gzipped() const {
  const std::scoped_lock lock(mutex_);
  return gzipped_;
}

void StreamCore::abort(const Error& error) {
  {
    const std::scoped_lock lock(mutex_);
    if (outcome_ && !*outcome_) return;
    outcome_ = error.with_execution(end_ == End::handler ? Execution::ran : Execution::may_have_run);
    inbox_.clear();
    count_held(0, 0);
    wake();
  }
  if (on_abort_) on_abort_();
}

Error StreamCore::write_error() const {
  const std::scoped_lock lock(mutex_);
  if (outcome_ && !*outcome_) return outcome_->error();
  return {Code::failed_precondition,
          outcome_ ? "the stream has ended" : "the stream has been closed for writing",
          Execution::may_have_run};
}

Status StreamCore::outcome() const {
  const std::scoped_lock lock(mutex_);
  return outcome_.value_or(Status());
}

bool StreamCore::may_send_now() const { return outlet_ != nullptr && EventLoop::current() == &loop_; }

void StreamCore::flush_soon() {
  if (may_send_now()) return flush_locked();
  if (outlet_ != nullptr && !std::exchange(flush_posted_, true)) {
    loop_.post([self = shared_from_this()] { self->flush(); });
  }
}

void StreamCore::flush() {
  const std::scoped_lock lock(mutex_);
  flush_posted_ = false;
  if (outlet_ != nullptr) flush_locked();
}

void StreamCore::flush_locked() {
  for (const auto& [message, gzip] : outbox_) outlet_->send_message(id_, message, gzip);
  outbox_.clear();
  // The end of a broken stream must not look like a clean one.
  if (closed_ && !outcome_ && !std::exchange(end_sent_, true)) outlet_->send_end(id_);
  if (read_bytes_ < kCreditStep) return;
  peer_credit_ += read_bytes_;
  outlet_->send_credit(id_, static_cast<std::uint32_t>(std::exchange(read_bytes_, 0)));
}

void StreamCore::open(StreamOutlet& outlet, std::uint64_t id) {
  const std::scoped_lock lock(mutex_);
  outlet_ = &outlet;
  id_ = id;
  credit_ = kWindow;
  peer_limit_ = outlet.peer_message_limit();
  end_sent_ = false;
  flush_locked();
  wake();
}

bool StreamCore::detach() {
  const std::scoped_lock lock(mutex_);
  outlet_ = nullptr;
  credit_ = 0;
  return !written_;
}

bool StreamCore::receive(const Encoded& message, bool gzipped) {
  StoredMessage stored;
  stored.gzipped = gzipped;
  if (message.chain != nullptr) {
    stored.chain = *message.chain;
  } else {
    stored.flat = Buffer::copy_of(message.flat);  // Sharing would pin a whole read buffer for each.
  }
  std::unique_lock lock(mutex_);
  if (peer_ended_) return false;
  const bool had_credit = peer_credit_ > 0;
  peer_credit_ -= cost_of(message.size());
  if (outcome_) return had_credit;
  inbox_.push_back(std::move(stored));
  wake();
  if (count_held(unread_ + weight_of_message(message.size()), unwritten_)) return had_credit;
  lock.unlock();
  abort(short_of_memory());
  return had_credit;
}

// Only the call's outcome ends a caller's reading, since only that says whether all went well.
void StreamCore::receive_end() {
  const std::scoped_lock lock(mutex_);
  peer_ended_ = end_ == End::handler;
  wake();
}

void StreamCore::receive_credit(std::uint32_t bytes) {
  const std::scoped_lock lock(mutex_);
  credit_ = std::min(credit_ + bytes, kWindow);
  wake();
}

void StreamCore::finish(Status outcome) {
  const std::scoped_lock lock(mutex_);
  outlet_ = nullptr;
  outbox_.clear();
  if (!outcome_) outcome_ = std::move(outcome);
  wake();
}

}  // namespace roost::detail
