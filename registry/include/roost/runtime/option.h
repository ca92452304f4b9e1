#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "roost/base/time.h"

namespace roost {

// Gives a variable a name by which it can be set from text. The variable must outlive the option.
struct Option {
  using Check = std::function<Status(std::string_view)>;

  static Option text(std::string name, std::string& value, std::string help, Check check = nullptr);
  static Option number(std::string name, std::size_t& value, std::string help, std::size_t least = 0,
                       std::size_t most = 1'000'000'000);
  static Option boolean(std::string name, bool& value, std::string help);
  static Option duration(std::string name, Duration& value, std::string help, Duration least = {},
                         Duration most = kLongestWait);

  // Each time that it is given adds one.
  static Option list(std::string name, std::vector<std::string>& values, std::string help);

  // Its value is never shown.
  static Option secret(std::string name, std::string& value, std::string help);
  // `names` stand for the values of the enumeration, in order.
  template <class Enum>
  static Option choice(const std::string& name, Enum& value, const std::string& help,
                       const std::vector<std::string>& names) {
    return by_index(
        name, help, names, [&value] { return static_cast<std::size_t>(value); },
        [&value](std::size_t index) { value = static_cast<Enum>(index); });
  }

  // The same, with a flag of one letter too.
  [[nodiscard]] Option or_letter(char abbreviation) const {
    Option changed = *this;
    changed.letter = abbreviation;
    return changed;
  }

  std::string name;  // Lower case, with hyphens.
  std::string kind;  // What the help calls its value.
  std::string help;
  std::function<Status(std::string_view)> set;  // Leaves the variable alone if the text is not valid.
  std::function<std::string()> get;
  std::function<Status()> check;  // Of the variable as it is, however it was set.
  bool hidden = false;
  char letter = 0;

 private:
  static Option by_index(std::string name, std::string help, const std::vector<std::string>& names,
                         const std::function<std::size_t()>& get,
                         const std::function<void(std::size_t)>& set);
};

}  // namespace roost
