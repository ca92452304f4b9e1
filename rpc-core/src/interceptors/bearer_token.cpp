#include "roost/interceptors/bearer_token.h"

#include <algorithm>

#include "base/text.h"

namespace roost {
namespace {

constexpr std::string_view kKey = "authorization";
constexpr std::string_view kScheme = "bearer ";

// Tokens are often read from files, with their line ends.
std::string cleaned(std::string_view token) {
  token = trim(token);
  if (token.empty() || !std::all_of(token.begin(), token.end(),
                                    [](char character) { return character > ' ' && character <= '~'; })) {
    throw Exception(
        invalid_argument("a bearer token must be printable ASCII, without spaces, and not empty"));
  }
  return std::string(token);
}

// Its time depends only on the length of `offered`, so it gives away nothing of `secret`.
bool matches(std::string_view offered, std::string_view secret) {
  volatile std::size_t difference = offered.size() ^ secret.size();
  for (std::size_t index = 0; index < offered.size(); ++index) {
    difference = difference | static_cast<unsigned char>(offered[index] ^ secret[index % secret.size()]);
  }
  return difference == 0;
}

class TokenCheck final : public ServerInterceptor {
 public:
  explicit TokenCheck(std::vector<std::string> tokens) : tokens_(std::move(tokens)) {}

  asio::awaitable<Status> before(Context& context) override {
    const std::string_view value = context.metadata().get(kKey).value_or("");
    if (lower_case(value.substr(0, kScheme.size())) != kScheme) {
      co_return unauthenticated("the call has no bearer token");
    }
    const std::string_view offered = trim(value.substr(kScheme.size()));
    const auto hits = std::count_if(tokens_.begin(), tokens_.end(),
                                    [offered](const std::string& token) { return matches(offered, token); });
    co_return hits != 0 ? Status() : unauthenticated("the bearer token is not accepted");
  }

 private:
  std::vector<std::string> tokens_;
};

class TokenSender final : public ClientInterceptor {
 public:
  TokenSender(const std::string& token, std::vector<std::string> interfaces)
      : value_("Bearer " + token), interfaces_(std::move(interfaces)) {}

  Status before(const ClientContext& context) override {
    const bool wanted =
        std::find(interfaces_.begin(), interfaces_.end(), context.method.interface()) != interfaces_.end();
    if (wanted && !context.metadata.get(kKey)) context.metadata.add(kKey, value_);
    return {};
  }

 private:
  std::string value_;
  std::vector<std::string> interfaces_;
};

}  // namespace

std::shared_ptr<ServerInterceptor> require_bearer_token(std::vector<std::string> tokens) {
  if (tokens.empty()) throw Exception(invalid_argument("no bearer token is given, so no call could pass"));
  for (std::string& token : tokens) token = cleaned(token);
  return std::make_shared<TokenCheck>(std::move(tokens));
}

std::shared_ptr<ClientInterceptor> send_bearer_token(const std::string& token,
                                                     std::vector<std::string> interfaces) {
  if (interfaces.empty()) {
    throw Exception(invalid_argument("name the interfaces that may get the bearer token"));
  }
  return std::make_shared<TokenSender>(cleaned(token), std::move(interfaces));
}

}  // namespace roost
