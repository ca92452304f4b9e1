#pragma once

#include "roost/testing/cluster.h"
#include "support/eventually.h"
#include "support/lab.h"
#include "support/ledger.h"
#include "support/matchers.h"

namespace roost::test {

MATCHER_P2(About, value, error, "") { return arg >= value - error && arg <= value + error; }

// Ledgers on the test kit, and a client of them.
class Town {
 public:
  explicit Town(const std::vector<ServerSettings>& nodes = std::vector<ServerSettings>(3),
                Settings settings = {}, std::uint64_t seed = 1)
      : cluster(with_log(std::move(settings)), seed) {
    for (const ServerSettings& node : nodes) add(node);
  }

  Cluster::Node& add(const ServerSettings& settings = {}) {
    ++size_;
    return cluster.add(std::make_unique<Ledger>(), settings);
  }
  Cluster::Node& node(std::size_t index) const { return cluster.node(index); }
  Ledger& ledger(std::size_t index) const { return node(index).service<Ledger>(); }
  Registry& rules() const { return cluster.runtime().registry(); }
  int runs() const {
    int total = 0;
    for (std::size_t index = 0; index < size_; ++index) total += ledger(index).runs;
    return total;
  }

  // Starts `per_tick` calls of Charge every 10 ms, each taking 5 ms, and gives how many reached each node
  // meanwhile.
  std::vector<int> offer(Duration time, int per_tick = 10) {
    std::vector<int> reached(size_);
    const auto count = [&](int sign) {
      for (std::size_t index = 0; index < size_; ++index) {
        reached[index] += sign * static_cast<int>(node(index).calls());
      }
    };
    count(-1);
    for (; time > 0s; time -= 10ms) {
      run_on(cluster.runtime(), [&]() -> asio::awaitable<void> {
        for (int call = 0; call < per_tick; ++call) {
          client.Charge(note("", 5), [this](const Result<lab::Note>& reply) {
            reply ? static_cast<void>(++succeeded) : failures.push_back(reply.error());
          });
        }
        co_return;
      });
      cluster.advance(10ms);
    }
    count(1);
    return reached;
  }

  int succeeded = 0;
  std::vector<Error> failures;
  CapturedLog log;
  Cluster cluster;
  lab::LedgerClient client = cluster.client<lab::LedgerClient>();

 private:
  Settings with_log(Settings settings) const {
    settings.log.logger = log.logger();
    return settings;
  }

  std::size_t size_ = 0;
};

}  // namespace roost::test
