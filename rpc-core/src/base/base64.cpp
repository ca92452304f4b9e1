#include "base/base64.h"

#include <openssl/evp.h>

#include "base/bytes.h"
#include "base/text.h"

namespace roost {

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  EVP_EncodeBlock(as_octets(text.data()), as_octets(bytes.data()), static_cast<int>(bytes.size()));
  text.resize((bytes.size() * 4 + 2) / 3);
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  if (text.size() % 4 == 1 || (!text.empty() && !is_word(text, "+/"))) return std::nullopt;
  std::string padded(text);
  padded.resize((text.size() + 3) / 4 * 4, '=');
  std::string bytes(padded.size(), '\0');
  EVP_DecodeBlock(as_octets(bytes.data()), as_octets(padded.data()), static_cast<int>(padded.size()));
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

}  // namespace roost
