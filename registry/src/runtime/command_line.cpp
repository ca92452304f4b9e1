#include "roost/runtime/command_line.h"

#include <CLI/CLI.hpp>
#include <filesystem>
#include <span>

#include "base/text.h"
#include "runtime/setting_sources.h"
#include "runtime/setting_table.h"
#include "tls/credentials.h"

namespace roost {
namespace {

using Owner = SettingSources::Owner;

constexpr int kUsageError = 2;

// It wants them last first, and would give "--flag=" the word that follows.
std::vector<std::string> words_for_cli11(std::span<const char* const> given) {
  std::vector<std::string> words;
  for (const std::string_view word : given) {
    const bool empty_value = word.starts_with("--") && word.find('=') == word.size() - 1;
    words.emplace_back(word.substr(0, word.size() - (empty_value ? 1 : 0)));
    if (empty_value) words.emplace_back();
  }
  return {words.rbegin(), words.rend()};
}

class Parser {
 public:
  // `settable` can come from any source, and the command's own options only from flags.
  Parser(const Command& command, std::vector<Option> settable, Settings& settings)
      : command_(command),
        settings_(settings),
        app_(command.description, command.name),
        flags_(command.options) {
    app_.allow_extras();
    for (Option& setting : setting_table(settings)) settable.push_back(std::move(setting));
    for (const Option& option : flags_) declare(option, "Options");
    app_.add_option("--config", config_, "A TOML file of settings")
        ->type_name("FILE")
        ->take_last()
        ->envname("ROOST_CONFIG");
    app_.add_flag("--print-settings", print_settings_, "Print every setting as it would be, and exit");
    const auto& featured = command.featured_settings;
    for (const Option& option : settable) {
      const bool shown = featured.empty() || std::count(featured.begin(), featured.end(), option.name) != 0;
      declare(flags_.emplace_back(option), shown ? "Settings" : "");
    }
    sources_.emplace(std::move(settable));
    app_.footer(fmt::format(
        "Each setting can also be a variable, as in ROOST_CALL_TIMEOUT, or a key of the file.{}{}",
        command.examples.empty() ? "" : "\n\nExamples:\n", command.examples));
  }

  std::optional<int> parse(int argc, const char* const* argv, std::vector<std::string>& arguments) {
    const std::span words(argv, static_cast<std::size_t>(argc));
    // A tool that is run in a service's environment inherits the service's file.
    const auto names_file = [](std::string_view word) { return word.starts_with("--config"); };
    const bool inherits = !command_.name.empty() && std::none_of(words.begin(), words.end(), names_file);
    if (command_.name.empty() && argc > 0) app_.name(std::filesystem::path(words[0]).filename());
    try {
      app_.parse(words_for_cli11(words.subspan(argc > 0 ? 1 : 0)));
    } catch (const CLI::CallForHelp&) {
      fmt::print("{}", help());
      return 0;
    } catch (const CLI::ParseError& error) {
      return refuse(invalid_argument(error.what()));
    }
    Status status = take_arguments(arguments);
    if (status) status = apply_sources(inherits ? Owner::another_program : Owner::this_program);
    if (!status) return refuse(status.error());
    if (status = validate(settings_); !status) return refuse(sources_->with_origins(status.error()));
    if (status = tls::check_files(settings_.tls); !status) return refuse(status.error());
    if (!print_settings_) return std::nullopt;
    fmt::print("{}", sources_->to_string());
    return 0;
  }

 private:
  void declare(const Option& option, const std::string& group) {
    const std::string names =
        option.letter != 0 ? fmt::format("-{},--{}", option.letter, option.name) : "--" + option.name;
    CLI::Option* flag = app_.add_option(names, CLI::callback_t(), option.help)->take_all()->group(group);
    flag->type_name(option.kind)->default_str(option.get());
    if (option.kind != "BOOLEAN") return;
    flag->expected(0);
    // Where there are no arguments, a word after the flag can only be its value.
    if (command_.arguments.empty()) flag->expected(0, 1);
  }

  std::string help() const {
    std::string text = app_.help();
    const std::string_view options = "[OPTIONS]";
    return text.insert(text.find(options) + options.size(), fmt::format(" {}", command_.arguments));
  }

  Status take_arguments(std::vector<std::string>& arguments) const {
    bool after_flags = false;
    for (const std::string& word : app_.remaining()) {
      if (word == "--" && !std::exchange(after_flags, true)) continue;
      if (after_flags || word.size() < 2 || !word.starts_with('-')) {
        if (command_.arguments.empty()) {
          return invalid_argument("a word is neither a flag nor the value of one");
        }
        arguments.push_back(word);
        continue;
      }
      std::vector<std::string> known{"--config", "--print-settings", "--help"};
      for (const Option& option : flags_) known.push_back("--" + option.name);
      const std::string flag = word.substr(0, word.find_first_of("=: \t\n"));  // Its value may be a secret.
      if (std::count(known.begin(), known.end(), flag) != 0) {
        return invalid_argument(flag + ": its value goes after = or in a word of its own");
      }
      return invalid_argument(fmt::format("{}: no such flag{}",
                                          flag.starts_with("--") ? flag : flag.substr(0, 2),
                                          did_you_mean(flag, known)));
    }
    return {};
  }

  Status apply_sources(Owner of_file) {
    if (config_.starts_with("--")) return invalid_argument("--config: its value is missing");
    Status status = config_.empty() ? Status() : sources_->apply_file(config_, of_file);
    if (status) status = sources_->apply_environment();
    for (const Option& option : flags_) {
      const std::string flag = "--" + option.name;
      for (const std::string& text : app_.get_option(flag)->results()) {
        if (status && text.starts_with("--")) status = invalid_argument(flag + ": its value is missing");
        if (status) status = sources_->apply(option, text, flag);
      }
    }
    return status;
  }

  int refuse(const Error& error) const {
    command_.on_mistake ? command_.on_mistake(error) : fmt::print(stderr, "{}\n", printable(error.message()));
    return kUsageError;
  }

  const Command& command_;
  Settings& settings_;
  CLI::App app_;
  std::string config_;
  bool print_settings_ = false;
  std::vector<Option> flags_;
  std::optional<SettingSources> sources_;
};

}  // namespace

std::optional<int> parse_command_line(int argc, const char* const* argv, const std::string& description,
                                      Settings& settings, std::vector<Option> own_options) {
  const Command service{{}, description, {}};
  std::vector<std::string> none;
  return Parser(service, std::move(own_options), settings).parse(argc, argv, none);
}

std::optional<int> parse_command_line(int argc, const char* const* argv, const Command& command,
                                      Settings& settings, std::vector<std::string>& arguments) {
  return Parser(command, {}, settings).parse(argc, argv, arguments);
}

}  // namespace roost
