#include "client/client_hub.h"

namespace roost {

ClientHub::ClientHub(std::shared_ptr<LoopGroup> loops, const ClientSettings& client,
                     const ConnectionSettings& connection)
    : loops_(std::move(loops)), client_settings_(client), connection_settings_(connection) {
  for (std::size_t index = 0; index < loops_->size(); ++index) {
    pools_.push_back(std::make_unique<ConnectionPool>((*loops_)[index], *resolver_, client_settings_,
                                                      connection_settings_));
  }
}

void ClientHub::on_providers_changed() {
  for (const auto& pool : pools_) pool->loop().post([&pool] { pool->on_providers_changed(); });
}

void ClientHub::stop() {
  for (const auto& pool : pools_) pool->loop().run_and_wait([&pool] { pool->stop(); });
  resolver_.reset();
}

}  // namespace roost
