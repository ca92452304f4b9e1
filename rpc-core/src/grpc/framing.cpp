#include "grpc/framing.h"

#include <nghttp2/nghttp2.h>

#include <boost/endian/conversion.hpp>
#include <charconv>

#include "base/bytes.h"
#include "call/protocol.h"

namespace roost::grpc {
namespace {

constexpr std::size_t kPrefixSize = 5;
constexpr std::size_t kLeastRoom = std::size_t{16} << 10;

}  // namespace

void append_message(WriteQueue& out, const Buffer& message, bool gzipped) {
  std::uint8_t* prefix = as_octets(out.extend(kPrefixSize));
  prefix[0] = gzipped ? 1 : 0;
  boost::endian::store_big_u32(prefix + 1, static_cast<std::uint32_t>(message.size()));
  out.append(message);
}

// In both of these, a length that a peer merely declares buys it little memory.
void Inbox::make_room() {
  if (bytes_.size() >= kLeastRoom) bytes_.reserve_towards(prefix_->size);
}

std::span<char> Inbox::room(std::size_t most) {
  if (bytes_.spare().size() < std::min(most, kLeastRoom)) {
    bytes_.reserve(std::min(most, std::max(kLeastRoom, 8 * bytes_.size())));
  }
  return bytes_.spare().first(std::min(most, bytes_.spare().size()));
}

const std::optional<Inbox::Prefix>& Inbox::prefix() {
  if (!prefix_ && bytes_.size() >= kPrefixSize) {
    const std::uint8_t* start = as_octets(bytes_.view().data());
    prefix_ = Prefix{start[0], boost::endian::load_big_u32(start + 1)};
    bytes_.consume(kPrefixSize);
  }
  return prefix_;
}

std::string_view Inbox::take() {
  const std::string_view message = bytes_.view().substr(0, std::exchange(prefix_, std::nullopt)->size);
  bytes_.consume(message.size());
  return message;
}

std::string encode_text(std::string_view text) {
  std::string encoded;
  std::size_t character_start = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const auto byte = static_cast<unsigned char>(text[index]);
    if ((byte & 0xc0) != 0x80) character_start = encoded.size();
    // HTTP/2 forbids a space at either end of a value, and the end may come early.
    const bool exposed =
        encoded.empty() || index + 1 == text.size() || encoded.size() + 16 > detail::kLongestErrorText;
    const bool plain = (byte > ' ' && byte <= '~' && byte != '%') || (byte == ' ' && !exposed);
    plain ? encoded += text[index] : encoded += fmt::format("%{:02X}", byte);
    if (encoded.size() > detail::kLongestErrorText) return encoded.substr(0, character_start);
  }
  return encoded;
}

std::string decode_text(std::string_view encoded) {
  std::string text;
  while (!encoded.empty()) {
    const std::string_view digits = encoded.substr(1, 2);
    unsigned char byte = 0;
    const bool escaped = encoded.front() == '%' && digits.size() == 2 &&
                         std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    text += escaped ? static_cast<char>(byte) : encoded.front();
    encoded.remove_prefix(escaped ? 3 : 1);
  }
  return text;
}

Code code_for_http_status(unsigned status) {
  switch (status) {
    case 400:
      return Code::internal;
    case 401:
      return Code::unauthenticated;
    case 403:
      return Code::permission_denied;
    case 404:
      return Code::unimplemented;
    case 429:
    case 502:
    case 503:
    case 504:
      return Code::unavailable;
    default:
      return Code::unknown;
  }
}

Code code_for_reset(std::uint32_t http2_error) {
  switch (http2_error) {
    case NGHTTP2_REFUSED_STREAM:
      return Code::unavailable;
    case NGHTTP2_CANCEL:
      return Code::cancelled;
    case NGHTTP2_ENHANCE_YOUR_CALM:
      return Code::resource_exhausted;
    case NGHTTP2_INADEQUATE_SECURITY:
      return Code::permission_denied;
    default:
      return Code::internal;
  }
}

}  // namespace roost::grpc
