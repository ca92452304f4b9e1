// Quotes prices. Its own settings stand for a new release, and for a slow database.
#include "bookshop.roost.h"
#include "roost/roost.h"

class PriceList final : public bookshop::PricesService {
 public:
  std::size_t discount = 0;
  roost::Duration lookup_time{};

 private:
  roost::Reply<bookshop::Price> Quote(roost::Context& /*context*/, const bookshop::Order& order) override {
    co_await roost::sleep_for(lookup_time);
    const auto found = cents_.find(order.title());
    if (found == cents_.end()) co_return roost::not_found("there is no such title");
    bookshop::Price price;
    price.set_cents(found->second * order.copies() * (100 - discount) / 100);
    co_return price;
  }

  const std::map<std::string, std::uint64_t> cents_{{"Middlemarch", 1200}, {"Walden", 900}};
};

int main(int argc, char** argv) {
  roost::Settings settings;
  PriceList prices;
  const std::vector options{
      roost::Option::number("discount", prices.discount, "Percent off", 0, 100),
      roost::Option::duration("lookup-time", prices.lookup_time, "How long a quote takes")};
  if (auto exit_code = roost::parse_command_line(argc, argv, "Serves bookshop.Prices.", settings, options)) {
    return *exit_code;
  }
  roost::Runtime runtime(settings);
  roost::Server server(runtime);
  server.add(prices);
  return server.run() ? 0 : 1;
}
