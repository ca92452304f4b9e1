#include "roost/call/codec.h"

namespace roost::detail {

Result<Buffer> encode(const Message& message, std::size_t limit) {
  if (!message.IsInitialized()) {
    return invalid_argument(fmt::format("{} lacks required fields: {}", message.GetTypeName(),
                                        message.InitializationErrorString()));
  }
  const std::size_t size = message.ByteSizeLong();
  if (size > limit) return message_too_large(size, limit, "the sender's");
  Buffer bytes(size);
  message.SerializeWithCachedSizesToArray(
      static_cast<std::uint8_t*>(static_cast<void*>(bytes.spare().data())));
  bytes.commit(size);
  return bytes;
}

bool decode(std::string_view bytes, Message& message) {
  // In two steps, since ParseFromArray would log a missing field to standard error.
  return message.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
         message.IsInitialized();
}

Error message_too_large(std::size_t size, std::size_t limit, std::string_view whose) {
  return resource_exhausted(
      fmt::format("a message of {} bytes is over {} limit of {} bytes", size, whose, limit));
}

}  // namespace roost::detail
