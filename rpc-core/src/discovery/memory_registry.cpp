#include "roost/discovery/registry.h"

namespace roost {
namespace {

class MemoryRegistry final : public Registry {
 public:
  std::shared_ptr<Feed> watch(const std::string& interface) override {
    const std::scoped_lock lock(mutex_);
    return directories_[interface].feed;
  }

  std::unique_ptr<Registration> publish(Offer offer) override {
    return std::make_unique<Entry>(*this, std::move(offer));
  }

 private:
  struct Directory {
    Listing listing;
    std::shared_ptr<Feed> feed = Feed::fixed("in this process (no other registry is set)", Listing());
  };

  class Entry final : public Registration {
   public:
    Entry(MemoryRegistry& registry, Offer offer) : registry_(registry), offer_(std::move(offer)) {
      registry_.edit(offer_, [](std::vector<Provider>& listed, const Provider& added) {
        std::erase_if(listed, [&added](const Provider& other) { return other.address == added.address; });
        listed.push_back(added);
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
      registry_.edit(offer_, [](std::vector<Provider>& listed, const Provider& removed) {
        std::erase(listed, removed);
      });
    }

    MemoryRegistry& registry_;
    Offer offer_;
  };

  void edit(const Offer& offer, void (*change)(std::vector<Provider>&, const Provider&)) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [interface, provider] : offer) {
      Directory& directory = directories_[interface];
      change(directory.listing.providers, provider);
      directory.feed->publish(directory.listing);
    }
  }

  std::mutex mutex_;
  std::map<std::string, Directory> directories_;
};

}  // namespace

std::shared_ptr<Registry> make_memory_registry() { return std::make_shared<MemoryRegistry>(); }

}  // namespace roost
