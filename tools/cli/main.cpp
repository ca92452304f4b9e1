#include <google/protobuf/stubs/common.h>
#if GOOGLE_PROTOBUF_VERSION >= 4022000
#include <absl/log/globals.h>
#else
#include <google/protobuf/stubs/logging.h>
#endif

#include <algorithm>

#include "output.h"
#include "subcommand.h"

namespace roost::cli {
namespace {

constexpr int kUsageError = 2;

void print_overview(const std::vector<Command>& commands) {
  fmt::print(
      "Sees, calls, steers and checks Roost services.\nUsage: roost COMMAND [OPTIONS] "
      "[ARGUMENTS]\n\nCommands:\n");
  for (const Command& command : commands) fmt::print("  {:10}{}\n", command.name, command.description);
  fmt::print(
      "\nroost COMMAND --help says more. The registry is --registry or ROOST_REGISTRY, or else "
      "zk://127.0.0.1:2181.\n"
      "\nExamples:\n  roost ls\n  roost call demo.Greeter/Hello '{{\"name\": \"Ada\"}}'\n");
}

// For a mistake that keeps the flags from being read.
void print_mistake(const Error& mistake, const std::vector<const char*>& words) {
  const auto asks_for_json = [](std::string_view word) { return word == "--json" || word == "--json=true"; };
  print_failure(mistake, std::any_of(words.begin(), words.end(), asks_for_json));
}

int run(Subcommand& subcommand, const std::vector<const char*>& words) {
  Invocation invocation;
  invocation.settings.log.level = LogSettings::Level::error;
  invocation.settings.threads = 1;
  Command command = subcommand.declare(invocation.settings);
  const bool runs_for_long = command.name == "bench";
  command.name.insert(0, "roost ");
  command.options.push_back(Option::boolean("json", invocation.json, "Print JSON"));
  command.on_mistake = [&words](const Error& mistake) { print_mistake(mistake, words); };
  command.featured_settings.insert(
      command.featured_settings.end(),
      {"registry", "call-timeout", "tls-certificate", "tls-key", "tls-ca", "tls-server-name"});
  if (const auto exit_code = parse_command_line(static_cast<int>(words.size()), words.data(), command,
                                                invocation.settings, invocation.arguments)) {
    return *exit_code;
  }
  // In a service's own environment, that port is the service's.
  if (!runs_for_long) invocation.settings.metrics.listen.clear();
  try {
    return subcommand.run(invocation) ? 0 : 1;
  } catch (const UsageError& mistake) {
    print_failure(mistake.error(), invocation.json);
    if (!invocation.json) fmt::print(stderr, "Usage: {} [OPTIONS] {}\n", command.name, command.arguments);
    return kUsageError;
  } catch (const Exception& failure) {
    print_failure(failure.error(), invocation.json);
    return 1;
  }
}

int dispatch(std::vector<const char*> words) {
  const std::array makers{make_ls,       make_describe, make_call,  make_bench,  make_why,  make_cordon,
                          make_uncordon, make_weight,   make_route, make_doctor, make_proxy};
  std::vector<Command> commands;
  std::vector<std::string> names;
  for (const auto make : makers) {
    Settings unused;
    names.push_back(commands.emplace_back(make()->declare(unused)).name);
  }
  // Flags may come before the command.
  const std::string_view first = words.size() > 1 ? words[1] : "";
  for (auto word = words.begin() + 1;
       word != words.end() && (word == words.begin() + 1 || first.starts_with('-') || first == "help");
       ++word) {
    const auto name = std::find(names.begin(), names.end(), *word);
    if (name == names.end()) continue;
    words.erase(word);
    if (first == "help") words[1] = "--help";
    return run(*makers.at(static_cast<std::size_t>(name - names.begin()))(), words);
  }
  if (!first.empty() && !first.starts_with('-') && first != "help") {
    print_mistake(
        invalid_argument(fmt::format("roost has no command '{}'{}", first, did_you_mean(first, names))),
        words);
    return kUsageError;
  }
  if (first == "--version") {
    print_line("roost " ROOST_VERSION);
    return 0;
  }
  print_overview(commands);
  return first == "help" || first == "--help" || first == "-h" ? 0 : kUsageError;
}

}  // namespace
}  // namespace roost::cli

int main(int argc, char** argv) {
  // Protobuf would quote servers' schemas and messages, unescaped.
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
#else
  const google::protobuf::LogSilencer silence;
#endif
  try {
    return roost::cli::dispatch({argv, argv + argc});
  } catch (const std::system_error& failure) {
    fmt::print(stderr, "{}\n", roost::printable(failure.what()));
    return 1;
  }
}
