#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "echo.pb.h"

// Making, echoing and checking each kind of request. Protobuf's own comparison would cost more than a call.
namespace bench {

template <class Message>
Message make_request(const std::string& payload);

template <>
inline Blob make_request(const std::string& payload) {
  Blob blob;
  blob.set_data(payload);
  return blob;
}

// About 1 kB, whatever the payload.
template <>
inline Order make_request(const std::string& /*payload*/) {
  Order order;
  order.set_id(8'123'456'789);
  order.mutable_customer()->set_name("Augusta Ada King-Noel");
  for (const char* line : {"12 St James's Square", "London", "SW1Y 4JH"}) {
    order.mutable_customer()->add_address(line);
  }
  for (std::uint32_t number = 1; number <= 10; ++number) {
    Order::Line& line = *order.add_lines();
    line.set_sku(fmt::format("SKU-{:06}", number * 7919));
    line.set_title(fmt::format("Brass gear wheel with {} teeth, polished", number * 12));
    line.set_quantity(number);
    line.set_cents(std::int64_t{1299} * number);
    for (const char* tag : {"hardware", "in-stock"}) line.add_tags(tag);
    order.add_updated_at(1'700'000'000'000 + number);
  }
  for (const char* key : {"channel", "campaign", "warehouse", "carrier", "locale", "experiment"}) {
    (*order.mutable_labels())[key] = fmt::format("the {} of this order", key);
  }
  return order;
}

inline void copy(const Blob& request, Blob& reply) { reply.set_data(request.data()); }
inline void copy(const Order& request, Order& reply) { reply = request; }

inline bool same(const Blob& left, const Blob& right) { return left.data() == right.data(); }

inline bool same(const Order& left, const Order& right) {
  const auto equal = [](const auto& one, const auto& other, auto... compare) {
    return std::equal(one.begin(), one.end(), other.begin(), other.end(), compare...);
  };
  const auto same_line = [&equal](const Order::Line& one, const Order::Line& other) {
    return one.sku() == other.sku() && one.title() == other.title() && one.quantity() == other.quantity() &&
           one.cents() == other.cents() && equal(one.tags(), other.tags());
  };
  const auto in_right = [&right](const auto& label) {
    const auto found = right.labels().find(label.first);
    return found != right.labels().end() && found->second == label.second;
  };
  return left.id() == right.id() && left.customer().name() == right.customer().name() &&
         equal(left.customer().address(), right.customer().address()) &&
         equal(left.lines(), right.lines(), same_line) && equal(left.updated_at(), right.updated_at()) &&
         left.labels_size() == right.labels_size() &&
         std::all_of(left.labels().begin(), left.labels().end(), in_right);
}

}  // namespace bench
