// Keeps the shelves in memory. Its handler is a plain function, as it would be over a blocking database
// client.
#include <mutex>

#include "bookshop.roost.h"
#include "roost/roost.h"

class Shelves final : public bookshop::StockService {
  roost::Result<bookshop::Reservation> Reserve(roost::WorkerContext& /*context*/,
                                               const bookshop::Order& order) override {
    const std::scoped_lock lock(mutex_);
    const auto shelf = copies_.find(order.title());
    if (shelf == copies_.end() || shelf->second < order.copies()) {
      return roost::failed_precondition("too few copies are left");
    }
    shelf->second -= order.copies();
    bookshop::Reservation reservation;
    reservation.set_copies_left(shelf->second);
    return reservation;
  }

  std::mutex mutex_;
  std::map<std::string, std::uint32_t> copies_{{"Middlemarch", 1000}, {"Walden", 3}};
};

int main(int argc, char** argv) {
  roost::Settings settings;
  if (auto exit_code = roost::parse_command_line(argc, argv, "Serves bookshop.Stock.", settings)) {
    return *exit_code;
  }
  roost::Runtime runtime(settings);
  Shelves shelves;
  roost::Server server(runtime);
  server.add(shelves);
  return server.run() ? 0 : 1;
}
