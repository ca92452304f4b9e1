#pragma once

#include "orders.roost.h"

class Orders final : public shop::OrdersService {
  roost::Reply<shop::Receipt> Place(roost::Context& /*context*/, const shop::Order& order) override {
    if (order.units() < 1) co_return roost::invalid_argument("order at least one unit");
    shop::Receipt receipt;
    receipt.mutable_total()->set_cents(std::int64_t{250} * order.units());
    co_return receipt;
  }
};
