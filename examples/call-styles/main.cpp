// Both kinds of handler and each style of call, in one process and with no ZooKeeper.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <future>
#include <iostream>

#include "roost/roost.h"
#include "shop.roost.h"

using namespace std::chrono_literals;

// A plain function runs on a worker, so it may block.
class Warehouse final : public shop::StockService {
  roost::Result<shop::Amount> Count(roost::WorkerContext& /*context*/, const shop::Item& item) override {
    if (item.name() != "tea") return roost::not_found("no such item");
    shop::Amount amount;
    amount.set_units(7);
    return amount;
  }
};

// A coroutine runs on an event loop, so it awaits instead.
class Counter final : public shop::OrdersService {
 public:
  explicit Counter(shop::StockClient stock) : stock_(std::move(stock)) {}

 private:
  roost::Reply<shop::Amount> Place(roost::Context& context, const shop::Item& item) override {
    auto left = co_await stock_.Count(context, item);  // Inherits the deadline.
    if (!left) co_return left.error();
    left->set_units(left->units() - 1);
    co_return left;
  }

  shop::StockClient stock_;
};

void show(std::string_view style, const roost::Result<shop::Amount>& left) {
  std::cout << style << ": " << (left ? std::to_string(left->units()) + " left" : left.error().to_string())
            << '\n';
}

roost::asio::awaitable<void> order(shop::OrdersClient orders, shop::Item item) {
  show("coroutine", co_await orders.Place(item));
}

int main() {
  roost::Runtime runtime;
  Warehouse warehouse;
  Counter counter(runtime.client<shop::StockClient>());
  roost::Server server(runtime);
  server.add(warehouse);
  server.add(counter);
  if (const roost::Status started = server.start(); !started) {
    std::cerr << started.error() << '\n';
    return 1;
  }

  const auto orders = runtime.client<shop::OrdersClient>();
  shop::Item item;
  item.set_name("tea");

  show("blocking", orders.blocking().Place(item));
  show("with a timeout", orders.blocking().Place(500ms, item));
  show("future", orders.Place(item, roost::asio::use_future).get());
  roost::asio::co_spawn(runtime.executor(), order(orders, item), roost::asio::use_future).get();

  roost::asio::io_context own;
  roost::asio::co_spawn(own, order(orders, item), roost::asio::detached);
  own.run();

  std::promise<void> called_back;
  orders.Place(item, [&](const roost::Result<shop::Amount>& left) {
    show("callback", left);
    called_back.set_value();
  });
  called_back.get_future().wait();

  item.set_name("coffee");
  show("an error", orders.blocking().Place(item));
}
