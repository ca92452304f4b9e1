#include "roost/call/codec.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <zlib.h>

#include <deque>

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
  message.SerializeWithCachedSizesToArray(
      static_cast<std::uint8_t*>(static_cast<void*>(bytes.spare().data())));
  bytes.commit(size);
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
  std::string packed;
  {
    io::StringOutputStream sink(&packed);
    io::GzipOutputStream::Options options;
    options.compression_level = 1;  // It runs on an event loop.
    io::GzipOutputStream stream(&sink, options);
    io::CodedOutputStream(&stream).WriteRaw(bytes.data(), static_cast<int>(bytes.size()));
  }
  return Buffer::copy_of(packed);
}

std::optional<Buffer> gzip_if_wanted(const Buffer& message, std::optional<bool> chosen, bool by_default) {
  constexpr std::size_t kCompressFrom = 1024;
  if (!chosen.value_or(by_default && message.size() >= kCompressFrom)) return std::nullopt;
  Buffer packed = gzip(message.view());
  if (!chosen && packed.size() >= message.size()) return std::nullopt;
  return packed;
}

Result<std::string> gunzip(const Encoded& bytes, std::size_t limit) {
  // Protobuf's own gzip reader takes a stream that is cut short for a whole one.
  std::string packed;
  decode(bytes, packed);
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) {
    return resource_exhausted("there is no memory to inflate a message");
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  stream.next_in = static_cast<Bytef*>(static_cast<void*>(packed.data()));
  stream.avail_in = static_cast<uInt>(packed.size());

  std::string plain;
  int code = Z_OK;
  while (code == Z_OK && stream.total_out <= limit) {
    plain.resize(std::min(2 * (plain.size() + packed.size()) + 1, limit + 1));
    stream.next_out = static_cast<Bytef*>(static_cast<void*>(&plain[stream.total_out]));
    stream.avail_out = static_cast<uInt>(plain.size() - stream.total_out);
    code = inflate(&stream, Z_NO_FLUSH);
  }
  if (stream.total_out > limit) {
    return resource_exhausted(
        fmt::format("a compressed message inflates to over the receiver's limit of {} bytes", limit));
  }
  if (code != Z_STREAM_END || stream.avail_in != 0) return internal("a compressed message is damaged");
  plain.resize(stream.total_out);
  return plain;
}

}  // namespace roost::detail
