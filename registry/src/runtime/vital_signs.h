#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "io/loop_group.h"
#include "io/worker_pool.h"

namespace roost {

// Tells a stuck server from a busy one, without ever waiting on what may be stuck.
class VitalSigns {
 public:
  VitalSigns(LoopGroup& loops, const std::list<WorkerPool>& pools) : loops_(loops) {
    for (const WorkerPool& pool : pools) finished_[&pool] = pool.finished();
  }

  // Why the server is stuck, if it is. A loop is, if it has not run the task that the last check left it.
  std::optional<std::string> check(TimePoint now) {
    if (*unanswered_ != 0) return "an event loop is not turning";
    *unanswered_ = loops_.size();
    for (std::size_t index = 0; index < loops_.size(); ++index) {
      loops_[index].post([unanswered = unanswered_] { --*unanswered; });
    }
    std::optional<std::string> stuck;
    for (auto& [pool, finished] : finished_) {
      // Under overload every call starts just before its deadline, so being overdue is not enough.
      const std::uint64_t before = std::exchange(finished, pool->finished());
      if (finished == before && pool->all_overdue(now)) {
        stuck = fmt::format("all {} workers are past their calls' deadlines", pool->threads());
      }
    }
    return stuck;
  }

 private:
  LoopGroup& loops_;
  std::map<const WorkerPool*, std::uint64_t> finished_;
  std::shared_ptr<std::atomic<std::size_t>> unanswered_ = std::make_shared<std::atomic<std::size_t>>(0);
};

}  // namespace roost
