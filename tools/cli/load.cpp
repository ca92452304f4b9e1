#include "load.h"

namespace roost::cli {
namespace {

using boost::system::error_code;
using Seconds = std::chrono::duration<double>;

// So that a generator that is behind still reads replies.
constexpr int kMostAtOnce = 256;
// Bounds the memory of a rate that the servers cannot take.
constexpr std::uint64_t kMostOutstanding = 200'000;

}  // namespace

void Tally::after(const ClientContext& context, const Status& outcome) {
  if (!counting) return;
  auto counts = by_provider.find(context.provider);
  if (counts == by_provider.end()) counts = by_provider.emplace(context.provider, Counts()).first;
  ++counts->second.at(static_cast<std::size_t>(outcome ? Code::ok : outcome.error().code()));
  for (const Attempt& attempt : context.attempts) retries += attempt.retried ? 1 : 0;
  if (!outcome && errors++ == 0) first_error = outcome.error();
}

Load::Load(Runtime& runtime, UntypedMethod method, CallOptions options, std::string request, const Plan& plan,
           std::function<void(const Outcome&)> on_second)
    : runtime_(runtime),
      method_(std::move(method)),
      options_(std::move(options)),
      request_(std::move(request)),
      plan_(plan),
      on_second_(std::move(on_second)) {}

Load::Outcome Load::run() {
  asio::post(runtime_.executor(), [this] { begin(); });
  ended_.get_future().wait();
  return outcome_;
}

void Load::begin() {
  began_ = Clock::now();
  signals_.async_wait([this](error_code cancelled, int /*signal*/) {
    if (!cancelled) stop();
  });
  tick();
  if (plan_.rate != 0) return pace();
  for (std::size_t call = 0; call < plan_.concurrency; ++call) launch(began_);
}

TimePoint Load::due_of(std::uint64_t call) const {
  return began_ + clamp_wait(Seconds(static_cast<double>(call) / static_cast<double>(plan_.rate)));
}

// The schedule never waits for replies, and latency runs from it. So a stall counts against every call that
// it delays.
void Load::pace() {
  const auto planned =
      static_cast<std::uint64_t>(std::ceil(Seconds(plan_.length).count() * static_cast<double>(plan_.rate)));
  const TimePoint now = Clock::now();
  const auto has_room = [this] { return launched_ - outcome_.latencies.count() < kMostOutstanding; };
  for (int count = 0; count < kMostAtOnce && launched_ < planned && due_of(launched_) <= now && has_room();
       ++count) {
    launch(due_of(launched_));
  }
  if (launched_ == planned || now > began_ + plan_.length + runtime_.settings().client.call_timeout) {
    outcome_.unsent = planned - launched_;
    least_elapsed_ = plan_.length;
    return stop();
  }
  pacer_.expires_at(has_room() ? due_of(launched_) : now + std::chrono::milliseconds(1));
  pacer_.async_wait([this](error_code cancelled) {
    if (!cancelled && !stopping_) pace();
  });
}

void Load::launch(TimePoint due) {
  ++launched_;
  method_.call(options_, request_, [this, due](const Result<std::string>& /*reply*/) {
    const TimePoint now = Clock::now();
    outcome_.latencies.add(now - due);
    if (stopping_) return end_if_quiet();
    if (plan_.rate == 0) now - began_ < plan_.length ? launch(now) : stop();
  });
}

void Load::tick() {
  ticker_.expires_after(std::chrono::seconds(1));
  ticker_.async_wait([this](error_code cancelled) {
    if (cancelled || stopping_) return;
    outcome_.elapsed = Clock::now() - began_;
    on_second_(outcome_);
    tick();
  });
}

// From here a second signal ends the process.
void Load::stop() {
  if (std::exchange(stopping_, true)) return;
  pacer_.cancel();
  ticker_.cancel();
  signals_.clear();
  signals_.cancel();
  end_if_quiet();
}

void Load::end_if_quiet() {
  if (outcome_.latencies.count() != launched_) return;
  outcome_.elapsed = std::max(Clock::now() - began_, least_elapsed_);
  asio::post(runtime_.executor(), [this] { ended_.set_value(); });  // After any timer that has already fired.
}

}  // namespace roost::cli
