#pragma once

#include <boost/asio/bind_allocator.hpp>

#include "roost/base/buffer.h"

namespace roost {

template <class T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator() = default;
  template <class Other>
  PoolAllocator(const PoolAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(BufferPool::allocate(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t /*count*/) { BufferPool::deallocate(memory); }
  friend bool operator==(const PoolAllocator&, const PoolAllocator&) = default;
};

// Has Asio keep a handler in the thread's BufferPool. Its own cache holds only two.
template <class Handler>
auto pooled(Handler handler) {
  return boost::asio::bind_allocator(PoolAllocator<char>(), std::move(handler));
}

}  // namespace roost
