#pragma once

#include <mutex>

#include "roost/server/server_settings.h"
#include "runtime/vital_signs.h"
#include "server/service_table.h"

namespace roost {

// Answers /livez and /readyz. Neither depends on the registry. Thread-safe.
class Probes {
 public:
  // `why_not_ready` gives nothing while the server takes calls. The table must be open before the first
  // probe.
  Probes(LoopGroup& loops, const ServiceTable& services, std::function<std::string_view()> why_not_ready)
      : loops_(loops), services_(services), why_not_ready_(std::move(why_not_ready)) {}

  Pages pages() {
    return {{"/livez", [this] { return answer({}); }},
            {"/readyz", [this] { return answer(why_not_ready_()); }}};
  }

 private:
  // A loop has this long to show that it turns.
  static constexpr Duration kBetweenChecks = std::chrono::seconds(1);

  Result<Page> answer(std::string_view objection) {
    if (!objection.empty()) return unavailable(std::string(objection));
    const std::scoped_lock lock(mutex_);
    if (const TimePoint now = loops_[0].now(); now >= next_check_) {
      next_check_ = now + kBetweenChecks;
      if (!vital_signs_) vital_signs_.emplace(loops_, services_.pools());
      stuck_ = vital_signs_->check(now);
    }
    if (stuck_) return unavailable(*stuck_);
    return Page{"text/plain", "ok\n"};
  }

  LoopGroup& loops_;
  const ServiceTable& services_;
  const std::function<std::string_view()> why_not_ready_;
  std::mutex mutex_;
  std::optional<VitalSigns> vital_signs_;
  TimePoint next_check_ = TimePoint::min();
  std::optional<std::string> stuck_;
};

}  // namespace roost
