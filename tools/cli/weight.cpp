#include "fleet.h"
#include "output.h"

namespace roost::cli {
namespace {

std::optional<std::uint32_t> weight_in(const std::string& text) {
  if (text == "reset") return std::nullopt;
  std::size_t weight = 0;
  if (const Status read = Option::number({}, weight, {}, 0, 1'000'000).set(text); !read) {
    throw UsageError(read.error().message() + did_you_mean(text, {"reset"}));
  }
  return static_cast<std::uint32_t>(weight);
}

class WeightCommand final : public Subcommand {
  Command declare(Settings& /*defaults*/) override {
    return {"weight",
            "Changes a server's share of calls",
            "  roost weight 10.0.0.2:7000 50       # half of the usual 100\n"
            "  roost weight 10.0.0.2:7000 reset    # its own setting again\n",
            "ADDRESS WEIGHT|reset",
            {Option::boolean("force", force_, "Even if it is unknown, or an interface's last provider")}};
  }

  bool run(Invocation& invocation) override {
    invocation.expect_arguments(2, 2);
    const std::string address = canonical_address(invocation.arguments[0]);
    const std::optional<std::uint32_t> weight = weight_in(invocation.arguments[1]);
    Runtime& runtime = invocation.start();
    const Fleet fleet = Fleet::read(runtime);
    const auto apply = [&](TrafficRules& rules) {
      rules.weights.erase(address);
      if (weight) rules.weights[address] = *weight;
    };
    require_unless(force_, fleet.knows(address) ? fleet.check(apply) : fleet.unknown(address));

    require(runtime.registry().set_weight(address, weight));
    report::Change change;
    change.set_done(weight ? fmt::format("{} has the weight {}", address, *weight)
                           : fmt::format("{} has its own weight", address));
    print_change(change, invocation.json);
    return true;
  }

  bool force_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_weight() { return std::make_unique<WeightCommand>(); }

}  // namespace roost::cli
