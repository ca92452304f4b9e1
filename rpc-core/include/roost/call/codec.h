#pragma once

#include <google/protobuf/message_lite.h>

#include <string>

#include "roost/base/attachment.h"
#include "roost/base/buffer.h"
#include "roost/base/result.h"

// Turns messages into bytes and back. An untyped call's message is a std::string, which is its own bytes.
namespace roost::detail {

using Message = google::protobuf::MessageLite;

// A view of a received message: in one piece, or in `chain` if that is set.
struct Encoded {
  std::string_view flat;
  const Attachment* chain = nullptr;

  std::size_t size() const { return chain != nullptr ? chain->size() : flat.size(); }
};

// Fails, before allocating, if the message is over `limit` bytes or lacks a required field.
Result<Buffer> encode(const Message& message, std::size_t limit);
Result<Buffer> encode(const std::string& message, std::size_t limit);

// Replaces the contents of `message`. False if the bytes are not one.
bool decode(const Encoded& bytes, Message& message);
bool decode(const Encoded& bytes, std::string& message);

// `whose` names the owner of the limit, as in "the server's".
[[gnu::cold]] Error message_too_large(std::size_t size, std::size_t limit, std::string_view whose);
// Of a message and what goes beside it, which may be null.
Status check_sizes(std::size_t message_size, const Extras* extras, std::size_t limit, std::string_view whose);

// Whether this side may send them.
Status check_sendable(const Extras& extras, std::size_t limit);

Buffer gzip(std::string_view bytes);
// Unless its sender has `chosen`, a message is compressed `by_default` if it is large enough and shrinks.
std::optional<Buffer> gzip_if_wanted(const Buffer& message, std::optional<bool> chosen, bool by_default);
// Fails if the result would be over `limit`, and never allocates more.
Result<std::string> gunzip(const Encoded& bytes, std::size_t limit);

}  // namespace roost::detail
