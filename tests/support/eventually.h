#pragma once

#include <chrono>
#include <thread>

namespace roost::test {

using namespace std::chrono_literals;

// Far longer than anything should take, so that a slow machine never fails a test.
inline constexpr std::chrono::seconds kPatience{30};

// Waits until `condition` holds. False if it never does.
template <class Condition>
[[nodiscard]] bool eventually(Condition condition) {
  const auto give_up = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

}  // namespace roost::test
