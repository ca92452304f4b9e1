#include "wire/outbox.h"

#include "wire/bytes.h"

namespace roost::wire {

std::size_t Outbox::add(const Parcel& parcel) {
  std::uint8_t flags = parcel.flags;
  const std::string sections = parcel.extras != nullptr ? sections_for(*parcel.extras, flags) : std::string();
  const std::size_t envelope = parcel.head.fields().size() + parcel.head.method().size() + sections.size();
  const std::size_t size = envelope + parcel.payload_size();
  const auto write_envelope = [&](char* room) {
    ByteWriter(room).bytes(parcel.head.fields()).bytes(parcel.head.method()).bytes(sections);
  };

  if (!is_large(parcel.payload_size()) && !in_backlog(parcel.id)) {
    write_envelope(write_header(ready_, parcel.type, flags, parcel.id, size, envelope));
    if (parcel.message != nullptr) ready_.append(*parcel.message);
    if (parcel.extras != nullptr) ready_.append(parcel.extras->attachment);
    return size;
  }
  std::string front(envelope, '\0');
  write_envelope(front.data());
  Attachment body(std::move(front));
  if (parcel.message != nullptr) {
    body.append({std::make_shared<Buffer>(parcel.message->share()), parcel.message->view()});
  }
  if (parcel.extras != nullptr) body.append(parcel.extras->attachment);
  backlog_.push_back({parcel.type, flags, parcel.id, std::move(body)});
  ++backlog_counts_[parcel.id];
  backlog_bytes_ += size;
  return size;
}

void Outbox::advance() {
  for (std::size_t moved = 0; moved < kChunkSize && has_backlog();) {
    Waiting& next = backlog_.front();
    const std::size_t size = std::min(next.body.size(), kChunkSize);
    const bool more = size < next.body.size();
    write_header(ready_, next.type, more ? next.flags | flag::kMore : next.flags, next.id, size);
    ready_.append(next.body.slice(0, size));
    backlog_bytes_ -= size;
    moved += kHeaderSize + size;
    if (more) {
      next = {FrameType::chunk, 0, next.id, next.body.slice(size)};
    } else {
      if (--backlog_counts_[next.id] == 0) backlog_counts_.erase(next.id);
      backlog_.pop_front();
    }
  }
}

void Outbox::drop(CallId id) {
  if (backlog_counts_.erase(id) == 0) return;
  backlog_.remove_if([this, id](const Waiting& waiting) {
    if (waiting.id == id) backlog_bytes_ -= waiting.body.size();
    return waiting.id == id;
  });
}

void Outbox::clear() {
  backlog_.clear();
  backlog_counts_.clear();
  backlog_bytes_ = 0;
}

}  // namespace roost::wire
