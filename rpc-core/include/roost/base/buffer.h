#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <new>
#include <span>
#include <string_view>
#include <utility>

namespace roost {

// A run of bytes that is filled at its end and consumed from its start, in a block of fixed size.
// Blocks come from the current thread's BufferPool, if it has one. Any thread may release a Buffer.
class Buffer {
 public:
  Buffer() = default;
  // Empty, with room for at least `capacity` bytes.
  explicit Buffer(std::size_t capacity);
  static Buffer copy_of(std::string_view bytes);
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() {
    if (block_ != nullptr) release();
  }

  std::string_view view() const { return {begin_, size()}; }
  std::size_t size() const { return static_cast<std::size_t>(end_ - begin_); }
  bool empty() const { return begin_ == end_; }
  // What a limit on memory counts it as. Up to half of a block is rounding, which is rarely touched.
  std::size_t weight() const { return std::max(size(), block_size() / 2); }

  // The room after the last byte. `commit` adds what was written there to the contents.
  std::span<char> spare() { return {end_, limit_}; }
  void commit(std::size_t count) { end_ += count; }
  void consume(std::size_t count) { begin_ += count; }

  // Makes `spare` at least that large, which may move the contents.
  void reserve(std::size_t room) {
    if (spare().size() < room) grow(room);
  }
  // Makes room on the way to holding `total` bytes: all of it once a good part has come, so that a length
  // which a peer merely declares costs little.
  void reserve_towards(std::size_t total);
  void append(std::string_view bytes) {
    reserve(bytes.size());
    commit(bytes.copy(end_, bytes.size()));
  }

  // For one that is to be kept: lets go of a block that is empty or nearly so, which moves the contents.
  void trim() {
    if (size() * kSparsest < block_size()) *this = empty() ? Buffer() : copy_of(view());
  }

  // The same bytes, or the first `count` of them, without a copy, and with no room to add more.
  Buffer share() const { return share(size()); }
  Buffer share(std::size_t count) const;

 private:
  friend class BufferPool;

  struct Block {
    std::atomic<std::uint32_t> owners;
    std::uint32_t size_class;
    Block* next_free;
  };

  // No sparser than `reserve_towards` leaves a large block.
  static constexpr std::size_t kSparsest = 32;

  std::size_t block_size() const { return block_ != nullptr ? std::size_t{1} << block_->size_class : 0; }
  void grow(std::size_t room);
  void release() noexcept;
  void swap(Buffer& other) noexcept {
    std::swap(block_, other.block_);
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  Block* block_ = nullptr;
  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

// While it exists, keeps the blocks that its thread releases for that thread's next Buffers.
class BufferPool {
 public:
  static constexpr std::size_t kBytesAlwaysKept = std::size_t{1} << 20;
  static constexpr std::size_t kMostBytes = std::size_t{64} << 20;

  // `on_growth` is called whenever a block is kept past the first kBytesAlwaysKept.
  explicit BufferPool(std::function<void()> on_growth = [] {});
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  // Memory for a small object of one call's, from the same blocks. Any thread may give it back.
  static void* allocate(std::size_t size) { return acquire(size) + 1; }
  static void deallocate(void* memory) noexcept { recycle(static_cast<Buffer::Block*>(memory) - 1); }

  std::size_t kept_bytes() const { return kept_bytes_; }
  void clear();

 private:
  friend class Buffer;

  static constexpr std::size_t kSmallestBlock = 64;
  static constexpr std::size_t bytes_in(std::uint32_t size_class) { return std::size_t{1} << size_class; }

  static Buffer::Block* acquire(std::size_t capacity) {
    const auto size_class =
        static_cast<std::uint32_t>(std::bit_width(std::max(capacity, kSmallestBlock) - 1));
    Buffer::Block* kept = current_ != nullptr ? current_->take(size_class) : nullptr;
    return kept != nullptr ? kept : make_block(size_class);
  }
  [[gnu::cold]] static Buffer::Block* make_block(std::uint32_t size_class);
  static void recycle(Buffer::Block* block) noexcept;

  Buffer::Block* take(std::uint32_t size_class) {
    Buffer::Block* block = free_[size_class];
    if (block == nullptr) return nullptr;
    free_[size_class] = block->next_free;
    kept_bytes_ -= bytes_in(size_class);
    return block;
  }

  static constinit thread_local BufferPool* current_;

  std::array<Buffer::Block*, 64> free_{};  // Index n lists the blocks of 2^n bytes.
  std::size_t kept_bytes_ = 0;
  std::function<void()> on_growth_;
};

inline Buffer::Buffer(std::size_t capacity)
    : block_(BufferPool::acquire(capacity)),
      begin_(static_cast<char*>(static_cast<void*>(block_ + 1))),
      end_(begin_),
      limit_(begin_ + BufferPool::bytes_in(block_->size_class)) {}

// For the objects of a single call, which then come from the thread's pool.
struct Pooled {
  static void* operator new(std::size_t size) { return BufferPool::allocate(size); }
  static void operator delete(void* memory) noexcept { BufferPool::deallocate(memory); }
  // The pool's blocks have only the usual alignment.
  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* memory, std::align_val_t alignment) noexcept {
    ::operator delete(memory, alignment);
  }
};

}  // namespace roost
