#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "io/loop_group.h"
#include "io/worker_pool.h"

namespace roost {

// Tells a stuck server from a busy one, without ever waiting on what may be stuck.
class VitalSigns {
 public:
  VitalSigns(LoopGroup& loops, const WorkerPool& workers) : loops_(loops), workers_(workers) {}

  // Why the server is stuck, if it is. A loop is, if it has not run the task that the last check left it.
  std::optional<std::string> check(TimePoint now) {
    if (*unanswered_ != 0) return "an event loop is not turning";
    *unanswered_ = loops_.size();
    for (std::size_t index = 0; index < loops_.size(); ++index) {
      loops_[index].post([unanswered = unanswered_] { --*unanswered; });
    }
    // Under overload every call starts just before its deadline, so being overdue is not enough.
    const std::uint64_t finished = workers_.finished();
    if (std::exchange(finished_, finished) != finished || !workers_.all_overdue(now)) return std::nullopt;
    return fmt::format("all {} workers are past their calls' deadlines", workers_.threads());
  }

 private:
  LoopGroup& loops_;
  const WorkerPool& workers_;
  std::uint64_t finished_ = workers_.finished();
  std::shared_ptr<std::atomic<std::size_t>> unanswered_ = std::make_shared<std::atomic<std::size_t>>(0);
};

}  // namespace roost
