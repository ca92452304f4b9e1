#include "runtime/registry_url.h"

#include "base/text.h"

namespace roost {
namespace {

constexpr const char* kZooKeeperForm = "zk://host:port[,host:port][/chroot]";
constexpr const char* kStaticForm = "static://host:port[,host:port]";

// A malformed URL may hold a password anywhere, so no error quotes it.
template <class Value>
Result<RegistryUrl> widen(Result<Value> parsed, const char* form) {
  if (!parsed) {
    return invalid_argument(fmt::format("it is malformed: write {}, with an IPv6 address in brackets", form));
  }
  return RegistryUrl(std::move(*parsed));
}

}  // namespace

Result<RegistryUrl> parse_registry_url(std::string_view text) {
  text = trim(text);
  if (text.empty()) return RegistryUrl();
  if (text.substr(0, text.find('/', text.find("//") + 2)).find('@') != std::string_view::npos) {
    return invalid_argument("a user and a password go in registry-credentials, and not before an @");
  }
  if (const std::size_t end = text.find("://"); end != std::string_view::npos) {
    const std::string scheme = lower_case(text.substr(0, end));
    if (scheme == "zk") return widen(zk::Location::parse(text.substr(end + 3)), kZooKeeperForm);
    if (scheme == "static") return widen(Endpoint::parse_list(text.substr(end + 3)), kStaticForm);
  }
  return invalid_argument(fmt::format("it is not a registry: write {} or {}", kZooKeeperForm, kStaticForm));
}

}  // namespace roost
