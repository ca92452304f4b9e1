#include "roost/base/buffer.h"

#include <algorithm>
#include <bit>
#include <new>

namespace roost {
namespace {

constexpr std::size_t kSmallestBlock = 64;
constexpr std::size_t kTakenOnTrust = std::size_t{256} << 10;

thread_local BufferPool* current_pool = nullptr;

constexpr std::size_t bytes_in(std::uint32_t size_class) { return std::size_t{1} << size_class; }

}  // namespace

Buffer::Buffer(std::size_t capacity)
    : block_(BufferPool::acquire(capacity)),
      begin_(static_cast<char*>(static_cast<void*>(block_ + 1))),
      end_(begin_),
      limit_(begin_ + bytes_in(block_->size_class)) {}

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

Buffer::Block* BufferPool::acquire(std::size_t capacity) {
  const auto size_class = static_cast<std::uint32_t>(std::bit_width(std::max(capacity, kSmallestBlock) - 1));
  if (Buffer::Block* kept = current_pool != nullptr ? current_pool->take(size_class) : nullptr) return kept;
  return new (::operator new(sizeof(Buffer::Block) + bytes_in(size_class))) Buffer::Block{1, size_class, {}};
}

void BufferPool::recycle(Buffer::Block* block) noexcept {
  if (current_pool == nullptr || !current_pool->keep(block)) ::operator delete(block);
}

void* BufferPool::allocate(std::size_t size) { return acquire(size) + 1; }

void BufferPool::deallocate(void* memory) noexcept { recycle(static_cast<Buffer::Block*>(memory) - 1); }

BufferPool::BufferPool(std::function<void()> on_growth) : on_growth_(std::move(on_growth)) {
  current_pool = this;
}

BufferPool::~BufferPool() {
  current_pool = nullptr;
  clear();
}

void BufferPool::clear() {
  for (std::uint32_t size_class = 0; size_class < free_.size(); ++size_class) {
    while (Buffer::Block* block = take(size_class)) ::operator delete(block);
  }
}

Buffer::Block* BufferPool::take(std::uint32_t size_class) {
  Buffer::Block* block = free_[size_class];
  if (block == nullptr) return nullptr;
  free_[size_class] = block->next_free;
  kept_bytes_ -= bytes_in(size_class);
  return block;
}

bool BufferPool::keep(Buffer::Block* block) {
  if (kept_bytes_ + bytes_in(block->size_class) > kMostBytes) return false;
  kept_bytes_ += bytes_in(block->size_class);
  block->next_free = std::exchange(free_[block->size_class], block);
  if (kept_bytes_ > kBytesAlwaysKept) on_growth_();
  return true;
}

}  // namespace roost
