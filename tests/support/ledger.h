#pragma once

#include <atomic>
#include <functional>

#include "lab.roost.h"
#include "roost/roost.h"

namespace roost::test {

class Ledger final : public lab::LedgerService {
 public:
  std::atomic<int> runs = 0;
  std::atomic<std::int64_t> extra_ms = 0;
  std::atomic<Code> failure = Code::ok;
  std::function<void(const lab::Note&)> on_run = [](const lab::Note& /*request*/) {};

 private:
  Reply<lab::Note> Charge(Context& context, const lab::Note& request) override;
  Reply<lab::Note> Get(Context& context, const lab::Note& request) override {
    return Charge(context, request);
  }
  Reply<lab::Note> Tune(Context& context, const lab::Note& request) override;
};

}  // namespace roost::test
