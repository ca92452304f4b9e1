// Sells a book by calling the other two services, within its own caller's deadline.
#include "bookshop.roost.h"
#include "roost/roost.h"

using namespace std::chrono_literals;

class Till final : public bookshop::CheckoutService {
 public:
  explicit Till(roost::Runtime& runtime)
      : prices_(runtime.client<bookshop::PricesClient>()), stock_(runtime.client<bookshop::StockClient>()) {}

 private:
  roost::Reply<bookshop::Receipt> Buy(roost::Context& context, const bookshop::Order& order) override {
    if (order.copies() == 0) co_return roost::invalid_argument("copies is 0");
    const auto price = co_await prices_.Quote(roost::CallOptions(context).timeout(2s), order);
    if (!price) co_return price.error();

    const auto reserved = co_await stock_.Reserve(context, order);
    if (!reserved && reserved.error().execution() == roost::Execution::may_have_run) {
      co_return roost::unknown("the copies may have been reserved: look before ordering again");
    }
    if (!reserved) co_return reserved.error();

    bookshop::Receipt receipt;
    receipt.set_cents(price->cents());
    receipt.set_copies_left(reserved->copies_left());
    co_return receipt;
  }

  bookshop::PricesClient prices_;
  bookshop::StockClient stock_;
};

int main(int argc, char** argv) {
  roost::Settings settings;
  if (auto exit_code = roost::parse_command_line(argc, argv, "Serves bookshop.Checkout.", settings)) {
    return *exit_code;
  }
  roost::Runtime runtime(settings);
  Till till(runtime);
  roost::Server server(runtime);
  server.add(till);
  return server.run() ? 0 : 1;
}
