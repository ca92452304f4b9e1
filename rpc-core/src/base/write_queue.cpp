#include "base/write_queue.h"

#include <algorithm>

namespace roost {
namespace {

constexpr std::size_t kQuietPartSize = std::size_t{16} << 10;
constexpr std::size_t kPartSize = std::size_t{64} << 10;
constexpr std::size_t kShareFrom = std::size_t{16} << 10;

}  // namespace

// A queue that has filled one part with small writes is in a busy batch.
void WriteQueue::add_part(std::size_t room) {
  const bool busy = !parts_.empty() && parts_.back().own.size() > kQuietPartSize / 2 &&
                    parts_.back().own.size() < kPartSize;
  const std::size_t usual = parts_.empty() ? static_cast<std::size_t>(start_) : kQuietPartSize;
  parts_.push_back({Buffer(std::max(room, busy ? kPartSize : usual)), {}});
}

void WriteQueue::append(std::string_view bytes) {
  if (!bytes.empty()) bytes.copy(extend(bytes.size()), bytes.size());
}

void WriteQueue::append(const Buffer& bytes) {
  if (bytes.size() >= kShareFrom) {
    parts_.push_back({bytes.share(), {}});
    queued_ += bytes.size();
  } else {
    append(bytes.view());
  }
}

void WriteQueue::append(const Attachment& bytes) {
  for (const Attachment::Part& part : bytes.parts()) {
    if (part.is_file() || part.size >= kShareFrom) {
      parts_.push_back({{}, part});
      queued_ += part.size;
    } else {
      append(part.bytes());
    }
  }
}

std::span<const std::string_view> WriteQueue::peek(std::span<std::string_view> views) const {
  std::size_t count = 0;
  for (; count < std::min(views.size(), parts_.size()) && !parts_[count].shared.is_file(); ++count) {
    views[count] = parts_[count].own.empty() ? parts_[count].shared.bytes() : parts_[count].own.view();
  }
  return views.first(count);
}

void WriteQueue::move_to(WriteQueue& other, std::size_t count) {
  while (count > 0) {
    std::string_view oldest;
    oldest = peek({&oldest, 1}).front().substr(0, count);
    const Buffer& own = parts_.front().own;
    oldest.size() < kShareFrom || own.empty() ? other.append(oldest) : other.append(own.share(oldest.size()));
    consume(oldest.size());
    count -= oldest.size();
  }
}

void WriteQueue::consume(std::size_t count) {
  consumed_ += count;
  auto part = parts_.begin();
  for (; part != parts_.end() && part->size() <= count; ++part) count -= part->size();
  if (count > 0) part->own.empty() ? part->shared.drop_front(count) : part->own.consume(count);
  parts_.erase(parts_.begin(), part);
}

}  // namespace roost
