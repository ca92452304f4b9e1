#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "metrics/meter.h"
#include "roost/call/method.h"

namespace roost {

// What a runtime's clients count. Thread-safe, and only asked when something is new.
class ClientMeters {
 public:
  // The names of untyped calls may come from anywhere. Those past this many are counted together.
  static constexpr std::size_t kMostMethods = 1000;

  explicit ClientMeters(std::size_t loops) : loops_(loops) {}

  // For that loop alone to write.
  Meter& meter(Method method, std::size_t loop);

  // The provider counts as avoided for as long as anyone holds the result.
  std::shared_ptr<void> mark_avoided(std::string_view interface, const std::string& address);

  void write(MetricSheet& sheet);

 private:
  struct Avoided {
    std::uint64_t times = 0;
    std::map<std::string, std::weak_ptr<void>> marks;  // By address.

    void forget_lifted() {
      std::erase_if(marks, [](const auto& mark) { return mark.second.expired(); });
    }
  };

  const std::size_t loops_;
  std::mutex mutex_;
  std::map<std::string, std::deque<Meter>, std::less<>> meters_;
  std::map<std::string, Avoided> avoided_;  // By interface.
};

}  // namespace roost
