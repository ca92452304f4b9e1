#include "base/write_queue.h"

#include <algorithm>

namespace roost {
namespace {

constexpr std::size_t kPartSize = std::size_t{16} << 10;
constexpr std::size_t kShareFrom = std::size_t{16} << 10;

}  // namespace

void WriteQueue::add_part(std::size_t room) { parts_.emplace_back(std::max(room, kPartSize)); }

void WriteQueue::append(const Buffer& bytes) {
  if (bytes.size() >= kShareFrom) {
    parts_.push_back(bytes.share());
    queued_ += bytes.size();
  } else if (!bytes.empty()) {
    bytes.view().copy(extend(bytes.size()), bytes.size());
  }
}

std::span<const std::string_view> WriteQueue::peek(std::span<std::string_view> views) const {
  views = views.first(std::min(views.size(), parts_.size()));
  for (std::size_t index = 0; index < views.size(); ++index) views[index] = parts_[index].view();
  return views;
}

void WriteQueue::consume(std::size_t count) {
  consumed_ += count;
  auto part = parts_.begin();
  for (; part != parts_.end() && part->size() <= count; ++part) count -= part->size();
  if (count > 0) part->consume(count);
  parts_.erase(parts_.begin(), part);
}

}  // namespace roost
