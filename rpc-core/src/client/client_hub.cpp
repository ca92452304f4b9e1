#include "client/client_hub.h"

namespace roost {

ClientHub::ClientHub(std::shared_ptr<LoopGroup> loops, ClientSettings client, ConnectionSettings connection,
                     Transports transports, std::string zone, bool metrics)
    : loops_(std::move(loops)),
      client_settings_(std::move(client)),
      connection_settings_(std::move(connection)),
      transports_(std::move(transports)),
      zone_(std::move(zone)) {
  for (std::size_t index = 0; index < loops_->size(); ++index) {
    pools_.push_back(std::make_unique<ConnectionPool>(
        (*loops_)[index], client_settings_, connection_settings_, transports_, metrics ? &meters_ : nullptr));
  }
}

bool ClientHub::repeat_until_true(bool (ConnectionPool::*step)(), Duration timeout) {
  const TimePoint give_up = Clock::now() + timeout;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    bool done = true;
    for (const auto& pool : pools_) {
      pool->loop().run_and_wait([&] { done = std::invoke(step, pool) && done; });
    }
    if (done || Clock::now() >= give_up) return done;
  }
}

void ClientHub::stop() {
  for (const auto& pool : pools_) pool->loop().run_and_wait([&pool] { pool->stop(); });
  transports_.network->stop();
}

}  // namespace roost
