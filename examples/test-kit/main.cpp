// A test of what a lost reply and a registry's outage do to calls. It needs no ZooKeeper, sockets or sleeps.
#include <iostream>

#include "roost/roost.h"
#include "roost/testing/cluster.h"
#include "shop.roost.h"

using namespace std::chrono_literals;

class Stock final : public shop::StockService {
  roost::Reply<shop::Amount> Count(roost::Context& /*context*/, const shop::Item& /*item*/) override {
    co_await roost::sleep_for(2s);
    co_return shop::Amount();
  }
};

class Orders final : public shop::OrdersService {
 public:
  explicit Orders(int& placed) : placed_(placed) {}

 private:
  roost::Reply<shop::Amount> Place(roost::Context& /*context*/, const shop::Item& /*item*/) override {
    ++placed_;
    co_return shop::Amount();
  }

  int& placed_;
};

int main() {
  int placed = 0;
  roost::test::Cluster cluster;
  cluster.add<Stock>(3);
  cluster.add<Orders>(3, placed);
  const auto stock = cluster.client<shop::StockClient>().blocking();
  const auto orders = cluster.client<shop::OrdersClient>().blocking();

  cluster.drop_next_reply();
  const auto counted = stock.Count(10s, {});  // Idempotent, so another node answers.
  cluster.drop_next_reply();
  const auto lost = orders.Place({});  // It ran once, and is not repeated.

  cluster.registry().expire_sessions();
  const auto meanwhile = orders.Place({});
  cluster.advance(5min);

  if (!counted || lost || !meanwhile || placed != 2) return 1;
  std::cout << lost.error() << "\n";
}
