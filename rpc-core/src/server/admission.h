#pragma once

#include "server/server_shared.h"

namespace roost {

// One call's places under a server's limits. It gives each back exactly once.
class Admission {
 public:
  explicit Admission(ServerShared& server) : server_(server) {}

  // On failure it holds nothing.
  Status enter(const ServiceTable::Route& route) {
    const std::size_t most = server_.settings.max_concurrent_calls;
    if (server_.waiting_calls.load(std::memory_order_relaxed) >= most &&
        route.kind < ServiceTable::Route::Kind::page) {
      return overloaded(fmt::format("it is at its limit of {} calls at once", most));
    }
    route_ = &route;
    for (; gates_passed_ < route.gates.size(); ++gates_passed_) {
      const Gate& gate = *route.gates[gates_passed_];
      if (route.gates[gates_passed_]->try_enter()) continue;
      leave();
      return overloaded(gate.describe());
    }
    return {};
  }

  // For a call that has entered, and now waits for something.
  void count_as_waiting() {
    if (route_ != nullptr && !std::exchange(counted_, true)) ++server_.waiting_calls;
  }

  void leave() {
    while (gates_passed_ > 0) route_->gates[--gates_passed_]->leave();
    if (std::exchange(counted_, false)) --server_.waiting_calls;
    route_ = nullptr;
  }

  static Error overloaded(std::string_view why) {
    return {Code::resource_exhausted, fmt::format("the server is overloaded: {}", why),
            Execution::did_not_run, Cause::overloaded};
  }

 private:
  ServerShared& server_;
  const ServiceTable::Route* route_ = nullptr;
  std::size_t gates_passed_ = 0;
  bool counted_ = false;
};

}  // namespace roost
