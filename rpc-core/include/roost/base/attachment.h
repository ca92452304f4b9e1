#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "roost/base/result.h"

namespace roost {

// Raw bytes that travel beside a message, as a chain of shared, immutable parts. Copying, slicing and
// joining attachments copies no bytes.
class Attachment {
 public:
  static constexpr std::size_t kRest = std::numeric_limits<std::size_t>::max();

  // Memory, or a region of an open file. What is received is always memory.
  struct Part {
    std::shared_ptr<const void> owner;
    const char* data = nullptr;
    std::size_t size = 0;
    int file = -1;
    std::uint64_t file_offset = 0;

    bool is_file() const { return file >= 0; }
    // Not for a file region.
    std::string_view bytes() const { return {data, size}; }
    void drop_front(std::size_t count);
  };

  Attachment() noexcept : size_(0) {}
  explicit Attachment(std::string bytes);
  // `owner` keeps `bytes` alive, and they must not change.
  Attachment(std::shared_ptr<const void> owner, std::string_view bytes);

  explicit Attachment(Part part) : Attachment() { add(std::move(part)); }
  // The kernel sends it straight from the file, which is opened now and must not shrink until it has gone.
  static Result<Attachment> from_file(const std::string& path, std::uint64_t offset = 0,
                                      std::size_t size = kRest);

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const std::vector<Part>& parts() const { return parts_; }

  Attachment& append(const Attachment& more);
  // As much of the range as there is.
  Attachment slice(std::size_t offset, std::size_t size = kRest) const;

  // A copy of all the bytes. It fails only if a file cannot be read.
  Result<std::string> to_string() const;

 private:
  void add(Part part);

  std::vector<Part> parts_;
  std::size_t size_;
};

}  // namespace roost
