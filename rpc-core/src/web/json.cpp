#include "web/json.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <memory>

#include "base/text.h"

namespace roost::web {
namespace {

namespace pb = google::protobuf;

constexpr const char* kTypePrefix = "type.googleapis.com";

std::unique_ptr<pb::util::TypeResolver> resolver_for(const pb::Descriptor& type) {
  return std::unique_ptr<pb::util::TypeResolver>(
      pb::util::NewTypeResolverForDescriptorPool(kTypePrefix, type.file()->pool()));
}

std::string url_of(const pb::Descriptor& type) { return fmt::format("{}/{}", kTypePrefix, type.full_name()); }

}  // namespace

Result<std::string> from_json(std::string_view text, const pb::Descriptor& type) {
  text = trim(without_bom(text));
  std::string bytes;
  if (text.empty()) return bytes;
  if (text.substr(0, 4).find('\0') != std::string_view::npos) {
    return invalid_argument("the body is not UTF-8, as JSON must be; it may be UTF-16");
  }
  const auto status = pb::util::JsonToBinaryString(resolver_for(type).get(), url_of(type),
                                                   {text.data(), text.size()}, &bytes);
  if (status.ok()) return bytes;
  return invalid_argument(
      fmt::format("the body is not JSON for a {}: {}", type.full_name(), std::string(status.message())));
}

Result<std::string> to_json(std::string_view bytes, const pb::Descriptor& type) {
  std::string text;
  const auto status =
      pb::util::BinaryToJsonString(resolver_for(type).get(), url_of(type), std::string(bytes), &text);
  if (status.ok()) return text;
  return internal(
      fmt::format("the {} has no JSON form: {}", type.full_name(), std::string(status.message())));
}

}  // namespace roost::web
