#include "roost/runtime/command_line.h"

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "runtime/setting_table.h"
#include "runtime/settings_file.h"
#include "tls/credentials.h"

namespace roost {
namespace {

constexpr int kUsageError = 2;

std::string variable_of(const std::string& name) {
  return "ROOST_" + boost::algorithm::replace_all_copy(boost::algorithm::to_upper_copy(name), "-", "_");
}

CLI::Option* declare(CLI::App& app, const std::string& name, const std::string& help) {
  return app.add_option("--" + name, CLI::callback_t(), help)->envname(variable_of(name))->take_last();
}

Status apply_sources(const CLI::App& app, const std::vector<Option>& options) {
  if (const CLI::Option& config = *app.get_option("--config"); !config.empty()) {
    if (Status loaded = apply_settings_file(config.results().back(), options); !loaded) return loaded;
  }
  for (const Option& option : options) {
    const CLI::Option& given = *app.get_option("--" + option.name);
    if (given.empty()) continue;
    if (Status set = option.set(given.results().back()); !set) {
      return invalid_argument(
          fmt::format("--{} ({}): {}", option.name, variable_of(option.name), set.error().message()));
    }
  }
  return {};
}

}  // namespace

std::optional<int> parse_command_line(int argc, const char* const* argv, const std::string& description,
                                      Settings& settings, std::vector<Option> own_options) {
  CLI::App app(description);
  declare(app, "config", "A TOML file of settings, with these names as its keys")->type_name("FILE");
  std::vector<Option> options = std::move(own_options);
  const std::size_t own_count = options.size();
  for (Option& setting : setting_table(settings)) options.push_back(std::move(setting));
  for (std::size_t index = 0; index < options.size(); ++index) {
    const Option& option = options[index];
    CLI::Option* flag =
        declare(app, option.name, option.help)->type_name(option.kind)->default_str(option.get());
    // The first call is what makes CLI11 take a bare flag for true.
    if (option.kind == "BOOLEAN") flag->expected(0)->expected(0, 1);
    if (index >= own_count) flag->group("Settings");
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  Status status = apply_sources(app, options);
  if (status) status = validate(settings);
  if (status) status = tls::check_files(settings.tls);
  if (status) return std::nullopt;
  fmt::print(stderr, "{}\n", printable(status.error().message()));
  return kUsageError;
}

}  // namespace roost
