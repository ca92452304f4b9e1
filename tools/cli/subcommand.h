#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reports.pb.h"
#include "roost/base/text.h"
#include "roost/roost.h"

// A subcommand gives up by throwing roost::Exception, as reading a failed Result does.
namespace roost::cli {

class UsageError : public Exception {
 public:
  explicit UsageError(std::string message) : Exception(invalid_argument(std::move(message))) {}
};

inline void require(const Status& status) {
  if (!status) throw Exception(status.error());
}

// One run of the program.
class Invocation {
 public:
  enum class Needs { registry, no_registry };

  std::vector<std::string> arguments;
  bool json = false;
  Settings settings;

  void expect_arguments(std::size_t least, std::size_t most) const {
    if (arguments.size() < least) throw UsageError("an argument is missing");
    // It is not shown: it may be the end of a token that lacks its quotes.
    if (arguments.size() > most) {
      throw UsageError("there are too many arguments; put quotes around one with spaces");
    }
  }

  // Once, when the settings are final.
  Runtime& start(Needs needs = Needs::registry) {
    if (settings.registry.empty()) settings.registry = "zk://127.0.0.1:2181";
    if (needs == Needs::no_registry) settings.registry.clear();
    return runtime_.emplace(settings);
  }

 private:
  std::optional<Runtime> runtime_;
};

class Subcommand {
 public:
  virtual ~Subcommand() = default;

  // Its options are bound to its members. It may change the defaults of the settings.
  virtual Command declare(Settings& defaults) = 0;
  // False if it has reported a failure.
  virtual bool run(Invocation& invocation) = 0;
};

std::unique_ptr<Subcommand> make_bench();
std::unique_ptr<Subcommand> make_call();
std::unique_ptr<Subcommand> make_cordon();
std::unique_ptr<Subcommand> make_describe();
std::unique_ptr<Subcommand> make_doctor();
std::unique_ptr<Subcommand> make_ls();
std::unique_ptr<Subcommand> make_proxy();
std::unique_ptr<Subcommand> make_route();
std::unique_ptr<Subcommand> make_uncordon();
std::unique_ptr<Subcommand> make_weight();
std::unique_ptr<Subcommand> make_why();

}  // namespace roost::cli
