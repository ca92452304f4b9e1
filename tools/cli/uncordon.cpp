#include "fleet.h"
#include "output.h"

namespace roost::cli {
namespace {

class UncordonCommand final : public Subcommand {
  Command declare(Settings& /*defaults*/) override {
    return {"uncordon",
            "Lets calls reach a cordoned server again",
            "  roost uncordon 10.0.0.2:7000\n",
            "ADDRESS",
            {Option::boolean("force", force_, "Even if it is unknown")}};
  }

  // It writes even if it sees no cordon, since callers keep one that ZooKeeper has lost.
  bool run(Invocation& invocation) override {
    invocation.expect_arguments(1, 1);
    const std::string address = canonical_address(invocation.arguments.front());
    Runtime& runtime = invocation.start();
    const Fleet fleet = Fleet::read(runtime);
    require_unless(force_, fleet.knows(address) ? Status() : fleet.unknown(address));

    require(runtime.registry().uncordon(address));
    report::Change change;
    change.set_done(fmt::format("{} {}", address,
                                fleet.rules().cordon_of(address, Clock::now()) != nullptr
                                    ? "is no longer cordoned"
                                    : "was not cordoned"));
    print_change(change, invocation.json);
    return true;
  }

  bool force_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_uncordon() { return std::make_unique<UncordonCommand>(); }

}  // namespace roost::cli
