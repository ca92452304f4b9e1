#include "roost/runtime/option.h"

#include "base/text.h"

namespace roost {
namespace {

template <class Value>
Option make_option(std::string name, std::string kind, std::string help, Value& value, auto parse, auto show,
                   auto check) {
  const auto set = [&value, parse, check](std::string_view text) -> Status {
    const Result<Value> parsed = parse(trim(text));
    Status valid = parsed ? check(*parsed) : parsed.error();
    if (valid) value = *parsed;
    return valid;
  };
  return {std::move(name),
          std::move(kind),
          std::move(help),
          set,
          [&value, show] { return show(value); },
          [&value, check] { return check(value); }};
}

template <class Value>
auto in_range(Value least, Value most, auto show) {
  return [=](const Value& value) -> Status {
    if (value < least) {
      return invalid_argument(fmt::format("{} is too small: the least is {}", show(value), show(least)));
    }
    if (value > most) {
      return invalid_argument(fmt::format("{} is too large: the most is {}", show(value), show(most)));
    }
    return {};
  };
}

}  // namespace

Option Option::text(std::string name, std::string& value, std::string help, Check check) {
  return make_option(
      std::move(name), "TEXT", std::move(help), value,
      [](std::string_view text) { return std::string(text); }, [](const std::string& text) { return text; },
      [check = std::move(check)](const std::string& text) { return check ? check(text) : Status(); });
}

Option Option::secret(std::string name, std::string& value, std::string help) {
  Option option = text(std::move(name), value, std::move(help));
  option.get = [&value] { return std::string(value.empty() ? "" : "(hidden)"); };
  option.hidden = true;
  return option;
}

Option Option::list(std::string name, std::vector<std::string>& values, std::string help) {
  const auto add = [&values](std::string_view text) {
    values.emplace_back(text);
    return Status();
  };
  return {std::move(name),
          "TEXT",
          std::move(help),
          add,
          [&values] { return fmt::to_string(fmt::join(values, ",")); },
          [] { return Status(); }};
}

Option Option::number(std::string name, std::size_t& value, std::string help, std::size_t least,
                      std::size_t most) {
  const auto parse = [](std::string_view text) -> Result<std::size_t> {
    if (const auto parsed = parse_integer<std::size_t>(text)) return *parsed;
    return invalid_argument(fmt::format("'{}' is not a whole number of 0 or more", text));
  };
  const auto show = [](std::size_t count) { return std::to_string(count); };
  return make_option(std::move(name), "NUMBER", std::move(help), value, parse, show,
                     in_range(least, most, show));
}

Option Option::boolean(std::string name, bool& value, std::string help) {
  const auto parse = [](std::string_view text) -> Result<bool> {
    const std::string word = lower_case(text);
    if (word == "true" || word == "false") return word == "true";
    return invalid_argument(fmt::format("'{}' is not true or false", text));
  };
  return make_option(
      std::move(name), "BOOLEAN", std::move(help), value, parse,
      [](bool on) { return std::string(on ? "true" : "false"); }, [](bool /*on*/) { return Status(); });
}

Option Option::by_index(std::string name, std::string help, const std::vector<std::string>& names,
                        const std::function<std::size_t()>& get,
                        const std::function<void(std::size_t)>& set) {
  const auto unknown = [names](std::string_view text) {
    return invalid_argument(fmt::format("'{}' is not one of {}", text, fmt::join(names, ", ")));
  };
  const auto set_by_name = [=](std::string_view text) -> Status {
    const auto found = std::find(names.begin(), names.end(), lower_case(trim(text)));
    if (found == names.end()) return unknown(text);
    set(static_cast<std::size_t>(found - names.begin()));
    return {};
  };
  return {std::move(name),
          "TEXT",
          std::move(help),
          set_by_name,
          [=] { return names.at(get()); },
          [=] { return get() < names.size() ? Status() : unknown(std::to_string(get())); }};
}

Option Option::duration(std::string name, Duration& value, std::string help, Duration least, Duration most) {
  return make_option(std::move(name), "DURATION", std::move(help), value, parse_duration, format_duration,
                     in_range(least, most, format_duration));
}

}  // namespace roost
