#include "roost/call/context.h"

namespace roost {

std::stop_token Context::stop_token() const {
  const std::scoped_lock lock(stopping_);
  if (!stop_source_) stop_source_.emplace();
  if (cancelled()) stop_source_->request_stop();
  return stop_source_->get_token();
}

detail::Rare<detail::Lineage> Context::lineage() const {
  std::stop_token stop = stop_token();
  const std::scoped_lock lock(stopping_);
  if (lineage_ && lineage_->span == span_) return lineage_;
  std::string state;
  for (const auto& [key, value] : metadata().entries()) {
    if (key == Span::kStateHeader && span_.parent != 0) state.append(state.empty() ? "" : ",").append(value);
  }
  lineage_.emplace({span_, std::move(state), std::string(method().path()), std::move(stop)});
  return lineage_;
}

void Context::mark_cancelled() {
  std::unique_lock lock(stopping_);
  cancelled_.store(true, std::memory_order_relaxed);
  const std::optional<std::stop_source> source = stop_source_;
  lock.unlock();  // Stopping runs the user's callbacks.
  if (source) source->request_stop();
}

detail::Extras& Context::reply_extras() {
  if (!reply_extras_) reply_extras_ = std::make_unique<detail::Extras>();
  return *reply_extras_;
}

void Context::merge_early_metadata() {
  detail::Extras& extras = reply_extras();
  extras.early = early_metadata_.entries().size();
  for (const auto& [key, value] : extras.metadata.entries()) early_metadata_.add(key, value);
  extras.metadata = std::exchange(early_metadata_, {});
}

}  // namespace roost
