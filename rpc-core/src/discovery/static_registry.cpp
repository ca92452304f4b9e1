#include "roost/discovery/registry.h"

namespace roost {
namespace {

class Unlisted final : public Registration {
 public:
  Status wait_until_listed() override { return {}; }
  Status withdraw(Duration /*longest_wait*/) override { return {}; }
};

class StaticRegistry final : public Registry {
 public:
  explicit StaticRegistry(const std::vector<Endpoint>& addresses)
      : feed_(Feed::fixed("in the static address list", listing_of(addresses))) {}

  std::shared_ptr<Feed> watch(const std::string& interface) override {
    return interface == kMonitorInterface ? Feed::fixed(feed_->source(), Listing()) : feed_;
  }
  std::unique_ptr<Registration> publish(Offer /*offer*/) override { return std::make_unique<Unlisted>(); }

 private:
  std::shared_ptr<Feed> feed_;
};

}  // namespace

std::shared_ptr<Registry> make_static_registry(const std::vector<Endpoint>& addresses) {
  return std::make_shared<StaticRegistry>(addresses);
}

}  // namespace roost
