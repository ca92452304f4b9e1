#include "zk/access.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/base64.h"
#include "base/bytes.h"
#include "base/text.h"

namespace roost::zk {
namespace {

constexpr std::string_view kDigest = "digest";
constexpr std::size_t kDigestSize = 20;

std::string_view user_of(std::string_view id) { return id.substr(0, id.find(':')); }

// As ZooKeeper derives it: the user, and the SHA-1 of the credentials in padded base64.
Identity identity_of(std::string_view credentials) {
  std::array<std::uint8_t, kDigestSize> digest{};
  EVP_Digest(credentials.data(), credentials.size(), digest.data(), nullptr, EVP_sha1(), nullptr);
  return {std::string(kDigest),
          fmt::format("{}:{}=", user_of(credentials), to_base64(as_text(digest.data(), digest.size())))};
}

}  // namespace

Result<Access> Access::parse(std::string_view credentials, std::string_view writers) {
  Access access;
  access.credentials_ = credentials = trim(credentials);
  const std::string_view user = user_of(credentials);
  if (credentials.empty()) {
    return trim(writers).empty() ? Result(access)
                                 : invalid_argument("registry-writers needs registry-credentials");
  }
  if (user.empty() || credentials.size() < user.size() + 2) {
    return invalid_argument("registry-credentials must be user:password");
  }
  access.writers_.push_back(identity_of(credentials));
  bool user_listed = false;
  bool password_listed = false;
  for (const std::string_view writer : split_list(writers)) {
    const std::string_view name = user_of(writer);
    const auto digest = from_base64(writer.substr(std::min(name.size() + 1, writer.size())));
    if (name.empty() || !digest || digest->size() != kDigestSize) {
      return invalid_argument(fmt::format(
          "registry-writers: entry {} is not user:digest, with the base64 of the SHA-1 of user:password",
          access.writers_.size()));
    }
    const Identity& added = access.writers_.emplace_back(
        Identity{std::string(kDigest), fmt::format("{}:{}=", name, to_base64(*digest))});
    user_listed = user_listed || name == user;
    password_listed = password_listed || added.id == access.writers_.front().id;
  }
  if (user_listed && !password_listed) {
    return Error(Code::unauthenticated,
                 fmt::format("wrong password: registry-writers lists '{}' with another", user));
  }
  return access;
}

bool Access::is_among(std::span<const Identity> allowed) const {
  return std::any_of(allowed.begin(), allowed.end(), [this](const Identity& each) {
    return each.scheme == "world" || (!writers_.empty() && each == writers_.front());
  });
}

// ZooKeeper takes any password, as that of another identity with the same user.
std::string Access::explain_refusal(std::span<const Identity> allowed) const {
  const std::string_view user = user_of(credentials_);
  std::vector<std::string> names;
  for (const Identity& identity : allowed) {
    names.emplace_back(identity.scheme == kDigest ? user_of(identity.id) : identity.scheme);
  }
  if (names.empty()) return "nobody may write there";
  if (user.empty()) {
    return fmt::format("only {} may write there, and registry-credentials is not set",
                       fmt::join(names, ", "));
  }
  if (std::count(names.begin(), names.end(), user) != 0) return fmt::format("wrong password for '{}'", user);
  return fmt::format("only {} may write there, and not '{}'", fmt::join(names, ", "), user);
}

}  // namespace roost::zk
