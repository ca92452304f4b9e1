#include "roost/base/attachment.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

namespace roost {
namespace {

Error file_error(const std::string& path, int number) {
  const Code code = number == ENOENT ? Code::not_found : Code::failed_precondition;
  return {code, fmt::format("cannot attach {}: {}", path, std::system_category().message(number))};
}

}  // namespace

void Attachment::Part::drop_front(std::size_t count) {
  size -= count;
  if (is_file()) {
    file_offset += count;
  } else {
    data += count;
  }
}

Attachment::Attachment(std::string bytes) : Attachment() {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  add({owner, owner->data(), owner->size()});
}

Attachment::Attachment(std::shared_ptr<const void> owner, std::string_view bytes) : Attachment() {
  add({std::move(owner), bytes.data(), bytes.size()});
}

Result<Attachment> Attachment::from_file(const std::string& path, std::uint64_t offset, std::size_t size) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return file_error(path, errno);
  const std::shared_ptr<const void> owner(nullptr, [file](const void* /*unused*/) { close(file); });
  struct stat status {};
  if (fstat(file, &status) != 0) return file_error(path, errno);
  if (!S_ISREG(status.st_mode)) {
    return invalid_argument(fmt::format("cannot attach {}: it is not a regular file", path));
  }

  const auto length = static_cast<std::uint64_t>(status.st_size);
  if (offset > length || (size != kRest && size > length - offset)) {
    return out_of_range(fmt::format("cannot attach that region of {}, which has {} bytes", path, length));
  }
  Attachment region;
  region.add({owner, nullptr, std::min(size, length - offset), file, offset});
  return region;
}

void Attachment::add(Part part) {
  size_ += part.size;
  if (part.size != 0) parts_.push_back(std::move(part));
}

Attachment& Attachment::append(const Attachment& more) {
  for (Part& part : std::vector(more.parts_)) add(std::move(part));  // A copy, since `more` may be this.
  return *this;
}

Attachment Attachment::slice(std::size_t offset, std::size_t size) const {
  Attachment range;
  for (auto part = parts_.begin(); part != parts_.end() && range.size_ < size; ++part) {
    const std::size_t skipped = std::min(offset, part->size);
    offset -= skipped;
    if (skipped == part->size) continue;
    Part piece = *part;
    piece.drop_front(skipped);
    piece.size = std::min(piece.size, size - range.size_);
    range.add(std::move(piece));
  }
  return range;
}

Result<std::string> Attachment::to_string() const {
  std::string bytes;
  bytes.reserve(size_);
  for (const Part& part : parts_) {
    if (!part.is_file()) {
      bytes += part.bytes();
      continue;
    }
    bytes.resize(bytes.size() + part.size);
    const ssize_t count =
        pread(part.file, &bytes[bytes.size() - part.size], part.size, static_cast<off_t>(part.file_offset));
    if (count != static_cast<ssize_t>(part.size)) {
      return data_loss("an attached file has shrunk, or cannot be read");
    }
  }
  return bytes;
}

}  // namespace roost
