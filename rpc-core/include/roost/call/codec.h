#pragma once

#include <google/protobuf/message_lite.h>

#include "roost/base/buffer.h"
#include "roost/base/result.h"

namespace roost::detail {

using Message = google::protobuf::MessageLite;

// Fails, before allocating, if the message is over `limit` bytes or lacks a required field.
Result<Buffer> encode(const Message& message, std::size_t limit);

// Replaces the contents of `message`. False if the bytes are not one.
bool decode(std::string_view bytes, Message& message);

// `whose` names the owner of the limit, as in "the server's".
Error message_too_large(std::size_t size, std::size_t limit, std::string_view whose);

}  // namespace roost::detail
