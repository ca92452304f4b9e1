#include "web/json_screen.h"

#include <charconv>
#include <set>
#include <vector>

namespace roost::web {
namespace {

namespace pb = google::protobuf;

constexpr std::size_t kMostMaskExpansion = std::size_t{4} << 20;

// Whether a message of the type can hold, at any depth, one from that file of Protobuf's own.
bool may_hold(const pb::Descriptor& root, std::string_view file) {
  std::set<const pb::Descriptor*> seen{&root};
  for (std::vector unvisited{&root}; !unvisited.empty();) {
    const pb::Descriptor& type = *unvisited.back();
    unvisited.pop_back();
    if (type.file()->name() == file || type.well_known_type() == pb::Descriptor::WELLKNOWNTYPE_ANY) {
      return true;
    }
    for (int index = 0; index < type.field_count(); ++index) {
      const pb::FieldDescriptor& field = *type.field(index);
      if (field.enum_type() != nullptr && field.enum_type()->file()->name() == file) return true;
      if (field.message_type() != nullptr && seen.insert(field.message_type()).second) {
        unvisited.push_back(field.message_type());
      }
    }
  }
  return false;
}

// Protobuf reads "a(b,c)" in a field mask as "a.b,a.c". This counts the bytes that it would repeat.
std::size_t expansion_as_mask(std::string_view text) {
  std::vector<std::size_t> prefixes{0};
  std::size_t total = 0;
  for (std::size_t index = 0, segment = 0; index < text.size() && !prefixes.empty(); ++index) {
    if (text.substr(index, 2) == "[\"") {  // A map's key, in which nothing is special.
      for (index += 2; index < text.size() && text[index] != '"';) index += text[index] == '\\' ? 2U : 1U;
    } else if (text[index] == '(' || text[index] == ',' || text[index] == ')') {
      total += prefixes.back();
      if (text[index] == '(') prefixes.push_back(prefixes.back() + index - segment + 1);
      if (text[index] == ')') prefixes.pop_back();
      segment = index + 1;
    }
  }
  return total;
}

// Gives the character, or '?' for one outside ASCII. Empty if it is no escape of JSON's.
std::optional<char> take_escape(std::string_view& rest) {
  const std::string_view escape = rest.substr(0, rest.starts_with('u') ? 5 : 1);
  rest.remove_prefix(escape.size());
  if (escape.size() == 1 && std::string_view(R"("\/bfnrt)").find(escape) != std::string_view::npos)
    return escape.front();
  unsigned code = 0;
  if (escape.size() != 5 || std::from_chars(escape.begin() + 1, escape.end(), code, 16).ptr != escape.end()) {
    return std::nullopt;
  }
  return code < 0x80 ? static_cast<char>(code) : '?';
}

// Takes a string up to and with its closing quote, and adds its expansion. False at a bad escape.
bool take_string(std::string_view& rest, std::size_t& expansion) {
  const std::string_view plain = rest.substr(0, rest.find('"'));
  if (plain.find('\\') == std::string_view::npos) {
    rest.remove_prefix(std::min(plain.size() + 1, rest.size()));
    if (plain.find('(') != std::string_view::npos) expansion += expansion_as_mask(plain);
    return true;
  }
  std::string text;
  while (!rest.empty() && rest.front() != '"') {
    std::optional<char> next = rest.front();
    rest.remove_prefix(1);
    if (next == '\\' && !(next = take_escape(rest))) return false;
    text += *next;
  }
  rest.remove_prefix(rest.empty() ? 0 : 1);
  expansion += expansion_as_mask(text);
  return true;
}

}  // namespace

Status screen_json(std::string_view text, const pb::Descriptor& type) {
  std::string open;
  std::size_t expansion = 0;
  bool loose_list = false;
  for (std::string_view rest = text; !rest.empty();) {
    const auto at = [&](std::string_view what) {
      return invalid_argument(fmt::format("{} before byte {}", what, text.size() - rest.size()));
    };
    const char next = rest.front();
    rest.remove_prefix(1);
    if (next == '"' && !take_string(rest, expansion)) return at("a backslash starts no escape");
    if (next == '\'') return at("JSON's strings have double quotes, and there is a single one");
    loose_list = loose_list || (open.ends_with('[') && (next == '[' || next == 'n'));
    if (next == '[' || next == '{') open += next;
    if ((next == ']' || next == '}') && !open.empty()) open.pop_back();
    if (open.size() > kDeepestJson) return at(fmt::format("it is nested over {} deep", kDeepestJson));
  }
  {
    if (loose_list && !may_hold(type, "google/protobuf/struct.proto")) {
      return invalid_argument("a list holds a null or another list");
    }
    if (expansion > kMostMaskExpansion && may_hold(type, "google/protobuf/field_mask.proto")) {
      return invalid_argument(fmt::format(
          "read as a field mask, its parentheses would expand by over {} bytes", kMostMaskExpansion));
    }
    return {};
  }
}

}  // namespace roost::web
