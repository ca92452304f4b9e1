#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "wire/frame.h"

namespace roost::wire {

// The open calls of one direction of a connection. Whoever takes a call out is the one who ends it,
// so a reply, a deadline, a cancellation and a disconnection cannot end it twice.
//
// Ids count up in twos and calls end soon, so most have the slot of their id in a ring to themselves.
template <class Call>
class CallTable {
 public:
  void add(CallId id, Call& call) {
    if (++count_ > ring_.size()) grow();
    place({id, &call});
  }

  Call* find(CallId id) const {
    if (count_ == 0) return nullptr;
    if (const Slot& slot = ring_[index_of(id)]; slot.id == id && slot.call != nullptr) return slot.call;
    const auto found = displaced_.find(id);
    return found != displaced_.end() ? found->second : nullptr;
  }

  bool empty() const { return count_ == 0; }

  // Null if the call has already ended.
  Call* take(CallId id) {
    Call* call = find(id);
    if (call == nullptr) return nullptr;
    --count_;
    if (Slot& slot = ring_[index_of(id)]; slot.call == call) {
      slot.call = nullptr;
    } else {
      displaced_.erase(id);
    }
    return call;
  }

  // Ends every call, oldest first. `end` may end other calls of this table.
  void end_all(auto end) {
    std::vector<CallId> ids;
    ids.reserve(count_);
    for (const Slot& slot : ring_) {
      if (slot.call != nullptr) ids.push_back(slot.id);
    }
    for (const auto& entry : displaced_) ids.push_back(entry.first);
    std::sort(ids.begin(), ids.end());
    for (const CallId id : ids) {
      if (Call* call = take(id)) end(*call);
    }
  }

 private:
  struct Slot {
    CallId id = 0;
    Call* call = nullptr;
  };

  std::size_t index_of(CallId id) const { return (id / 2) & (ring_.size() - 1); }

  void place(Slot added) {
    const Slot older = std::exchange(ring_[index_of(added.id)], added);
    if (older.call != nullptr) displaced_.emplace(older.id, older.call);
  }

  void grow() {
    for (const Slot& slot :
         std::exchange(ring_, std::vector<Slot>(std::max<std::size_t>(4, 2 * ring_.size())))) {
      if (slot.call != nullptr) place(slot);
    }
  }

  std::vector<Slot> ring_;
  boost::unordered_flat_map<CallId, Call*> displaced_;
  std::size_t count_ = 0;
};

}  // namespace roost::wire
