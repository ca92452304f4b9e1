#include <iostream>

#include "orders.roost.h"
#include "roost/roost.h"

int main(int argc, char** argv) {
  roost::Settings settings;
  if (auto exit_code = roost::parse_command_line(argc, argv, "Places an order.", settings)) return *exit_code;

  roost::Runtime runtime(settings);
  shop::Order order;
  order.set_units(3);
  const auto receipt = runtime.client<shop::OrdersClient>().blocking().Place(order);
  if (!receipt) {
    std::cerr << receipt.error() << "\n";
    return 1;
  }
  std::cout << receipt->total().cents() << " cents\n";
}
