#include "roost/call/codec.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <libdeflate.h>

#include <boost/endian/conversion.hpp>
#include <deque>

#include "base/bytes.h"
#include "roost/base/metadata.h"

namespace roost::detail {
namespace {

namespace io = google::protobuf::io;

bool parse_chain(const Attachment& chain, Message& message) {
  std::deque<io::ArrayInputStream> pieces;
  std::vector<io::ZeroCopyInputStream*> order;
  for (const Attachment::Part& part : chain.parts()) {
    order.push_back(&pieces.emplace_back(part.data, static_cast<int>(part.size)));
  }
  io::ConcatenatingInputStream stream(order.data(), static_cast<int>(order.size()));
  return message.ParsePartialFromBoundedZeroCopyStream(&stream, static_cast<int>(chain.size()));
}

}  // namespace

Result<Buffer> encode(const Message& message, std::size_t limit) {
  if (!message.IsInitialized()) {
    return invalid_argument(fmt::format("{} lacks required fields: {}", message.GetTypeName(),
                                        message.InitializationErrorString()));
  }
  const std::size_t size = message.ByteSizeLong();
  if (size > limit) return message_too_large(size, limit, "the sender's");
  Buffer bytes(size);
  auto* const start = as_octets(bytes.spare().data());
  bytes.commit(static_cast<std::size_t>(message.SerializeWithCachedSizesToArray(start) - start));
  return bytes;
}

Result<Buffer> encode(const std::string& message, std::size_t limit) {
  if (message.size() > limit) return message_too_large(message.size(), limit, "the sender's");
  return Buffer::copy_of(message);
}

// In two steps, since a full parse would log a missing field to standard error.
bool decode(const Encoded& bytes, Message& message) {
  const bool parsed = bytes.chain != nullptr ? parse_chain(*bytes.chain, message)
                                             : message.ParsePartialFromArray(
                                                   bytes.flat.data(), static_cast<int>(bytes.flat.size()));
  return parsed && message.IsInitialized();
}

bool decode(const Encoded& bytes, std::string& message) {
  message = bytes.chain != nullptr ? *bytes.chain->to_string() : std::string(bytes.flat);
  return true;
}

Error message_too_large(std::size_t size, std::size_t limit, std::string_view whose) {
  return resource_exhausted(
      fmt::format("a message of {} bytes is over {} limit of {} bytes", size, whose, limit));
}

Status check_sizes(std::size_t message_size, const Extras* extras, std::size_t limit,
                   std::string_view whose) {
  if (message_size > limit) return message_too_large(message_size, limit, whose);
  if (extras == nullptr || extras->attachment.size() <= limit) return {};
  return resource_exhausted(fmt::format("an attachment of {} bytes is over {} limit of {} bytes",
                                        extras->attachment.size(), whose, limit));
}

Status check_sendable(const Extras& extras, std::size_t limit) {
  const Status valid = extras.metadata.check();
  return valid ? check_sizes(0, &extras, limit, "the sender's") : valid;
}

Buffer gzip(std::string_view bytes) {
  constexpr int kFastest = 1;  // It runs on an event loop.
  thread_local const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(kFastest), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  Buffer packed(libdeflate_gzip_compress_bound(compressor.get(), bytes.size()));
  packed.commit(libdeflate_gzip_compress(compressor.get(), bytes.data(), bytes.size(), packed.spare().data(),
                                         packed.spare().size()));
  return packed;
}

std::optional<Buffer> gzip_if_wanted(const Buffer& message, std::optional<bool> chosen, bool by_default) {
  constexpr std::size_t kCompressFrom = 1024;
  if (!chosen.value_or(by_default && message.size() >= kCompressFrom)) return std::nullopt;
  Buffer packed = gzip(message.view());
  if (!chosen && packed.size() >= message.size()) return std::nullopt;
  return packed;
}

// A gzip member ends in its size, which for the usual single member is all the room that is needed.
Result<std::string> gunzip(const Encoded& bytes, std::size_t limit) {
  constexpr std::size_t kGreatestRatio = 1032;  // Of the format.
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      decompressor(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  const std::string joined = bytes.chain != nullptr ? *bytes.chain->to_string() : std::string();
  const std::string_view packed = bytes.chain != nullptr ? joined : bytes.flat;
  const auto damaged = [] { return internal("a compressed message is damaged"); };
  if (packed.size() < sizeof(std::uint32_t)) return damaged();
  const std::size_t size =
      boost::endian::load_little_u32(as_octets(&packed[packed.size() - sizeof(std::uint32_t)]));
  if (size / kGreatestRatio > packed.size()) return damaged();
  const auto too_large = [limit] {
    return resource_exhausted(
        fmt::format("a compressed message inflates to over the receiver's limit of {} bytes", limit));
  };
  if (size > limit) return too_large();

  std::string plain(size, '\0');
  std::size_t filled = 0;
  for (std::string_view rest = packed; !rest.empty();) {
    std::size_t read = 0;
    std::size_t written = 0;
    const auto result = libdeflate_gzip_decompress_ex(decompressor.get(), rest.data(), rest.size(),
                                                      &plain[filled], plain.size() - filled, &read, &written);
    if (result == LIBDEFLATE_SUCCESS) {
      rest.remove_prefix(read);
      filled += written;
    } else if (result != LIBDEFLATE_INSUFFICIENT_SPACE) {
      return damaged();
    } else if (plain.size() == limit) {
      return too_large();
    } else {
      plain.resize(std::min(limit, 2 * plain.size() + packed.size()));
    }
  }
  plain.resize(filled);
  return plain;
}

}  // namespace roost::detail
