#pragma once

#include <atomic>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>
#include <utility>

namespace roost::detail {

struct RareNode {
  virtual ~RareNode() = default;
  mutable std::atomic<std::uint32_t> owners = 0;
};

[[gnu::cold]] void intrusive_ptr_add_ref(const RareNode* node) noexcept;
[[gnu::cold]] void intrusive_ptr_release(const RareNode* node) noexcept;

// A shared, immutable value that most calls do not have. Compilers expect a std::shared_ptr to be set, and a
// call moves and destroys dozens of these, so it pays that an empty one costs only a branch that is not
// taken.
template <class T>
class Rare {
 public:
  Rare() = default;

  // Points this at a new value, which may be changed until this is copied.
  T& emplace(T value) {
    auto* const node = new Node(std::move(value));
    node_ = node;
    return node->value;
  }
  // The same, with a copy of any value that it had.
  T& unshare() { return emplace(node_ ? **this : T()); }
  void reset() { node_.reset(); }

  explicit operator bool() const { return __builtin_expect(static_cast<long>(node_ != nullptr), 0) != 0; }
  const T& operator*() const { return static_cast<const Node&>(*node_).value; }
  const T* operator->() const { return &**this; }
  const T* get() const { return *this ? &**this : nullptr; }

 private:
  struct Node final : RareNode {
    explicit Node(T&& made) : value(std::move(made)) {}
    T value;
  };

  boost::intrusive_ptr<const RareNode> node_;
};

}  // namespace roost::detail
