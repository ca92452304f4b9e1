#include "fleet.h"
#include "output.h"

namespace roost::cli {
namespace {

class CordonCommand final : public Subcommand {
  Command declare(Settings& /*defaults*/) override {
    return {"cordon",
            "Keeps new calls from a server",
            "  roost cordon 10.0.0.2:7000 --reason 'bad disk' --for 1h\n",
            "ADDRESS",
            {Option::text("reason", reason_, "What roost why will say"),
             Option::duration("for", length_, "How long; 0s is until it is uncordoned"),
             Option::boolean("force", force_, "Even if it is unknown, or an interface's last provider")}};
  }

  bool run(Invocation& invocation) override {
    invocation.expect_arguments(1, 1);
    const std::string address = canonical_address(invocation.arguments.front());
    Runtime& runtime = invocation.start();
    const Fleet fleet = Fleet::read(runtime);
    require_unless(force_, fleet.knows(address)
                               ? fleet.check([&address](TrafficRules& rules) { rules.cordons[address] = {}; })
                               : fleet.unknown(address));

    const bool timed = length_ != Duration::zero();
    require(runtime.registry().cordon(address, reason_, timed ? std::optional(length_) : std::nullopt));
    report::Change change;
    change.set_done(
        fmt::format("{} is cordoned {}", address,
                    timed ? fmt::format("for {}", format_duration(length_)) : "until it is uncordoned"));
    print_change(change, invocation.json);
    return true;
  }

  std::string reason_;
  Duration length_{};
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_cordon() { return std::make_unique<CordonCommand>(); }

}  // namespace roost::cli
