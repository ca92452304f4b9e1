#include "orders.h"
#include "roost/testing/cluster.h"

int main() {
  roost::test::Cluster cluster;
  cluster.add<Orders>(2);
  const auto receipt = cluster.client<shop::OrdersClient>().blocking().Place({});
  return !receipt && receipt.error().code() == roost::Code::invalid_argument ? 0 : 1;
}
