#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "wire/frame.h"

namespace roost::wire {

// The open calls of one direction of a connection. Whoever takes a call out is the one who ends it,
// so a reply, a deadline, a cancellation and a disconnection cannot end it twice.
template <class Call>
class CallTable {
 public:
  void add(CallId id, Call& call) { calls_.emplace(id, &call); }
  Call* find(CallId id) const {
    const auto found = calls_.empty() ? calls_.end() : calls_.find(id);
    return found != calls_.end() ? found->second : nullptr;
  }
  bool empty() const { return calls_.empty(); }

  // Null if the call has already ended.
  Call* take(CallId id) {
    if (calls_.empty()) return nullptr;
    const auto found = calls_.find(id);
    if (found == calls_.end()) return nullptr;
    Call* call = found->second;
    calls_.erase(found);
    return call;
  }

  // Ends every call, oldest first. `end` may end other calls of this table.
  void end_all(auto end) {
    std::vector<CallId> ids;
    ids.reserve(calls_.size());
    for (const auto& entry : calls_) ids.push_back(entry.first);
    std::sort(ids.begin(), ids.end());
    for (const CallId id : ids) {
      if (Call* call = take(id)) end(*call);
    }
  }

 private:
  boost::unordered_flat_map<CallId, Call*> calls_;
};

}  // namespace roost::wire
