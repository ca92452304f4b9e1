#pragma once

#include <map>
#include <string>
#include <vector>

#include "roost/runtime/option.h"

namespace roost {

// Sets options from one source after another, and remembers which gave each its value. An error names the
// place.
class SettingSources {
 public:
  explicit SettingSources(std::vector<Option> options) : options_(std::move(options)) {}

  enum class Owner { this_program, another_program };

  // A TOML file of `name = value` lines. Another program's keys are treated as variables are.
  Status apply_file(const std::string& path, Owner owner = Owner::this_program);
  // The ROOST_ variables. One that is no option's may be another program's, and is refused only if it is very
  // like one.
  Status apply_environment();
  Status apply(const Option& option, std::string_view text, const std::string& origin);

  // The error, with the origin of each option that it names.
  Error with_origins(const Error& error) const;
  // As a TOML file, with secrets hidden.
  std::string to_string() const;

 private:
  const Option* find(std::string_view name) const;

  std::vector<Option> options_;
  std::map<std::string, std::string> origins_;
};

}  // namespace roost
