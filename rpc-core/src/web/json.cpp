#include "roost/web/json.h"

#include <google/protobuf/util/json_util.h>

#include "base/text.h"
#include "web/json_screen.h"
#include "web/json_types.h"

namespace roost::web {
namespace {

namespace pb = google::protobuf;

// It is valid until the next.
const std::string& url_of(const pb::Descriptor& type) {
  thread_local std::string url = fmt::format("{}/", JsonTypes::kUrlPrefix);
  url.resize(url.find('/') + 1);
  return url += type.full_name();
}

// Of the type and of those in its fields.
std::vector<std::string> field_names(const pb::Descriptor& type, int depth) {
  std::vector<std::string> names;
  for (int index = 0; index < type.field_count(); ++index) {
    const pb::FieldDescriptor& field = *type.field(index);
    names.emplace_back(field.json_name());
    if (field.message_type() == nullptr || depth == 0) continue;
    for (std::string& inner : field_names(*field.message_type(), depth - 1)) {
      names.push_back(std::move(inner));
    }
  }
  return names;
}

// Protobuf puts the text around a mistake of syntax after its first line, and a caret on a last one.
std::string explain_syntax(std::string_view complaint, std::string_view text) {
  const std::size_t first = complaint.find('\n');
  const std::size_t last = complaint.rfind('\n');
  const std::string_view around = complaint.substr(first + 1, last - first - 1);
  const std::size_t start = text.find(around);
  std::string explained(complaint.substr(0, first));
  if (start == std::string_view::npos || start != text.rfind(around)) return explained;
  return fmt::format("{} It is near byte {}", explained, start + complaint.size() - last - 2);
}

// Leaves out the values that Protobuf quotes, since they may be secret and errors are logged.
std::string explain(std::string_view complaint, std::string_view text, const pb::Descriptor& type) {
  if (complaint.ends_with('^')) return explain_syntax(complaint, text);
  if (complaint.ends_with(" for type oneof")) return std::string(complaint);  // It quotes only fields' names.
  const std::size_t value = complaint.find(": invalid value ");
  const std::size_t wanted = complaint.rfind(" for type ");
  if (value != std::string_view::npos && wanted != std::string_view::npos) {
    return fmt::format("{}: invalid value{}", complaint.substr(0, value), complaint.substr(wanted));
  }
  if (complaint.starts_with("unknown enum value")) return "unknown enum value";
  if (complaint.find("Repeated map key") != std::string_view::npos) return "a map has the same key twice";
  const std::size_t end = complaint.find(": Cannot find field");
  if (end == std::string_view::npos) return std::string(complaint.substr(0, complaint.find_first_of("'\"")));
  const std::string_view path = complaint.substr(0, end);
  return fmt::format("{}: no such field{}", path,
                     did_you_mean(path.substr(path.find_last_of(" .") + 1), field_names(type, 1)));
}

// From version 22 on, Protobuf says "invalid JSON in a.B @ c.d: int32, near 1:9 (offset 8): what: 'value'",
// with more spaces at random. The value is left out, since it may be secret.
std::string restate(std::string_view complaint, const pb::Descriptor& type) {
  const std::string said = fmt::format("{}", fmt::join(split_list(complaint, ' '), " "));
  const auto between = [](std::string_view text, std::string_view before, std::string_view ends) {
    const std::size_t start = text.find(before);
    text.remove_prefix(start == std::string_view::npos ? text.size() : start + before.size());
    return text.substr(0, text.find_first_of(ends));
  };
  std::string_view what = between(said, "): ", "'\"");
  what = what.substr(0, what.find_last_not_of(":, ") + 1);
  const std::string_view byte = between(said, "(offset ", ")");
  if (what == "no such field") {
    const std::string_view name = between(said, "no such field: '", "'");
    return fmt::format("{}: no such field{}", name, did_you_mean(name, field_names(type, 1)));
  }
  if (what.ends_with("repeated map key")) return "a map has the same key twice";
  if (what.empty()) what = "a field is set twice";
  if (what.starts_with("unexpected")) return fmt::format("{} near byte {}", what, byte);
  return fmt::format("({}): invalid value near byte {}: {}", between(said, " @ ", ":["), byte, what);
}

}  // namespace

Result<std::string> from_json(std::string_view text, const pb::Descriptor& type, JsonTypes& types) {
  text = trim(without_bom(text));
  std::string bytes;
  if (text.empty()) return bytes;
  if (text.substr(0, 4).find('\0') != std::string_view::npos) {
    return invalid_argument("the body is not UTF-8, as JSON must be; it may be UTF-16");
  }
  const auto refuse = [&type](std::string_view why) {
    return invalid_argument(fmt::format("the body is not JSON for a {}: {}", type.full_name(), why));
  };
  if (const Status screened = screen_json(text, type); !screened) return refuse(screened.error().message());
  const auto status = pb::util::JsonToBinaryString(types.resolver_for(type), url_of(type),
                                                   {text.data(), text.size()}, &bytes);
  if (status.ok()) return bytes;
  const std::string complaint(status.message());
  return refuse(complaint.starts_with("invalid JSON") ? restate(complaint, type)
                                                      : explain(complaint, text, type));
}

Result<std::string> to_json(std::string_view bytes, const pb::Descriptor& type, JsonTypes& types) {
  std::string text;
  const auto status =
      pb::util::BinaryToJsonString(types.resolver_for(type), url_of(type), std::string(bytes), &text);
  if (status.ok()) return text;
  return internal(
      fmt::format("the {} has no JSON form: {}", type.full_name(), std::string(status.message())));
}

Result<std::string> from_json(std::string_view text, const pb::Descriptor& type) {
  JsonTypes types;
  return from_json(text, type, types);
}

Result<std::string> to_json(std::string_view bytes, const pb::Descriptor& type) {
  JsonTypes types;
  return to_json(bytes, type, types);
}

}  // namespace roost::web
