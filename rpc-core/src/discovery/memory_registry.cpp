#include "discovery/memory_registry.h"

#include "roost/base/text.h"

namespace roost {
namespace {

std::optional<Provider> take(std::vector<Provider>& providers, const Endpoint& address) {
  const auto found = std::find_if(providers.begin(), providers.end(),
                                  [&address](const Provider& each) { return each.address == address; });
  if (found == providers.end()) return std::nullopt;
  Provider taken = std::move(*found);
  providers.erase(found);
  return taken;
}

}  // namespace

class MemoryRegistry::Entry final : public Registration {
 public:
  Entry(MemoryRegistry& registry, Offer offer) : registry_(registry), offer_(std::move(offer)) {
    registry_.edit([this] {
      for (const auto& [interface, provider] : offer_) list(registry_.directory(interface), provider);
    });
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() override { remove(); }

  Status wait_until_listed() override { return {}; }
  Status withdraw(Duration /*longest_wait*/) override {
    remove();
    return {};
  }

 private:
  void remove() {
    registry_.edit([this] {
      for (const auto& [interface, provider] : offer_) {
        std::erase(registry_.directory(interface).listed, provider);
        std::erase(registry_.directory(interface).lost, provider);
      }
    });
  }

  MemoryRegistry& registry_;
  Offer offer_;
};

std::shared_ptr<Feed> MemoryRegistry::watch(const std::string& interface) {
  std::shared_ptr<Feed> feed;
  edit([&] { feed = directory(interface).feed; });
  return feed;
}

std::unique_ptr<Registration> MemoryRegistry::publish(Offer offer) {
  return std::make_unique<Entry>(*this, std::move(offer));
}

Result<std::vector<std::string>> MemoryRegistry::interfaces() {
  const std::scoped_lock lock(mutex_);
  return provided();
}

std::vector<std::string> MemoryRegistry::provided() const {
  std::vector<std::string> names;
  for (const auto& [interface, each] : directories_) {
    if (!each.listed.empty()) names.push_back(interface);
  }
  return names;
}

void MemoryRegistry::lose(const Endpoint& address) {
  edit([&] {
    for (auto& [interface, each] : directories_) {
      if (const auto provider = take(each.listed, address)) {
        each.keeper.vanished(each.lost.emplace_back(*provider), now_());
      }
    }
  });
}

void MemoryRegistry::restore(const Endpoint& address) {
  edit([&] {
    for (auto& [interface, each] : directories_) {
      if (const auto provider = take(each.lost, address)) list(each, *provider);
    }
  });
}

Status MemoryRegistry::store_cordon(const Endpoint& address, const std::optional<CordonOrder>& order) {
  edit([&] {
    rules_.cordons.erase(address.to_string());
    if (order) rules_.cordons[address.to_string()] = order->from(now_());
  });
  return {};
}

Status MemoryRegistry::store_weight(const Endpoint& address, std::optional<std::uint32_t> weight) {
  edit([&] {
    rules_.weights.erase(address.to_string());
    if (weight) rules_.weights[address.to_string()] = *weight;
  });
  return {};
}

Status MemoryRegistry::store_routes(const std::string& interface, const RouteEdit& change) {
  Status changed;
  edit([&] {
    std::vector<Route> routes = rules_.routes[interface];
    changed = change(routes);
    if (changed) rules_.routes[interface] = std::move(routes);
  });
  return changed;
}

void MemoryRegistry::edit(const std::function<void()>& change) {
  const std::scoped_lock lock(mutex_);
  change();
  for (auto& [interface, each] : directories_) {
    each.feed->publish(Listing{each.listed, 0, each.keeper.kept(each.listed.size(), now_()),
                               rules_.rules_for(interface),
                               each.listed.empty() ? nearest_name(interface, provided()) : ""});
  }
}

MemoryRegistry::Directory& MemoryRegistry::directory(const std::string& interface) {
  const auto found = directories_.find(interface);
  return found != directories_.end()
             ? found->second
             : directories_.emplace(interface, Directory{{}, {}, ListKeeper(keep_vanished_)}).first->second;
}

void MemoryRegistry::list(Directory& directory, const Provider& provider) {
  take(directory.listed, provider.address);
  take(directory.lost, provider.address);
  directory.keeper.listed(provider.address);
  directory.listed.push_back(provider);
}

std::shared_ptr<Registry> make_memory_registry() { return std::make_shared<MemoryRegistry>(); }

}  // namespace roost
