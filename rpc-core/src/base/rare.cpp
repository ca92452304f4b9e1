#include "roost/base/rare.h"

namespace roost::detail {

void intrusive_ptr_add_ref(const RareNode* node) noexcept {
  node->owners.fetch_add(1, std::memory_order_relaxed);
}

void intrusive_ptr_release(const RareNode* node) noexcept {
  if (node->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete node;
}

}  // namespace roost::detail
