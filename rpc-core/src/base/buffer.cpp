#include "roost/base/buffer.h"

#include <algorithm>
#include <new>

namespace roost {
namespace {

constexpr std::size_t kTakenOnTrust = std::size_t{256} << 10;

}  // namespace

constinit thread_local BufferPool* BufferPool::current_ = nullptr;

Buffer Buffer::copy_of(std::string_view bytes) {
  Buffer copy(bytes.size());
  copy.commit(bytes.copy(copy.end_, bytes.size()));
  return copy;
}

void Buffer::grow(std::size_t room) {
  Buffer larger(size() + room);  // Blocks double in size, so adding to one takes linear time.
  larger.commit(view().copy(larger.end_, size()));
  swap(larger);
}

void Buffer::reserve_towards(std::size_t total) {
  if (total <= size()) return;
  reserve(total <= std::max(kTakenOnTrust, 16 * size()) ? total - size() : kTakenOnTrust / 4);
}

Buffer Buffer::share(std::size_t count) const {
  Buffer copy;
  if (block_ != nullptr) block_->owners.fetch_add(1, std::memory_order_relaxed);
  copy.block_ = block_;
  copy.begin_ = begin_;
  copy.end_ = copy.limit_ = begin_ + count;
  return copy;
}

void Buffer::release() noexcept {
  // A sole owner, which is the usual case, needs no locked instruction.
  if (block_->owners.load(std::memory_order_acquire) != 1) {
    if (block_->owners.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    block_->owners.store(1, std::memory_order_relaxed);
  }
  BufferPool::recycle(block_);
}

Buffer::Block* BufferPool::make_block(std::uint32_t size_class) {
  return new (::operator new(sizeof(Buffer::Block) + bytes_in(size_class))) Buffer::Block{1, size_class, {}};
}

void BufferPool::recycle(Buffer::Block* block) noexcept {
  BufferPool* const pool = current_;
  const std::size_t size = bytes_in(block->size_class);
  if (pool == nullptr || pool->kept_bytes_ + size > kMostBytes) return ::operator delete(block);
  pool->kept_bytes_ += size;
  block->next_free = std::exchange(pool->free_[block->size_class], block);
  if (pool->kept_bytes_ > kBytesAlwaysKept) pool->on_growth_();
}

BufferPool::BufferPool(std::function<void()> on_growth) : on_growth_(std::move(on_growth)) {
  current_ = this;
}

BufferPool::~BufferPool() {
  current_ = nullptr;
  clear();
}

void BufferPool::clear() {
  for (std::uint32_t size_class = 0; size_class < free_.size(); ++size_class) {
    while (Buffer::Block* block = take(size_class)) ::operator delete(block);
  }
}

}  // namespace roost
