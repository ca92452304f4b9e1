#pragma once

#include <random>

#include "io/countdown.h"
#include "support/eventually.h"
#include "support/lab.h"
#include "support/matchers.h"

// What servers and clients do, whichever way they are connected. These tests use only the public API.
namespace roost::test {

// One way of connecting, as the settings that choose it on both sides.
struct Wiring {
  std::string name;
  void (*apply)(Settings&);
};

inline void PrintTo(const Wiring& wiring, std::ostream* out) { *out << wiring.name; }

inline std::vector<Wiring> wirings() {
  return {{"Native", [](Settings& /*settings*/) {}},
          {"NativeGzip", [](Settings& settings) { settings.connection.gzip = true; }}};
}

class Behaviour : public ::testing::TestWithParam<Wiring> {
 protected:
  // The wiring's settings, and then a test's own changes.
  static Settings settings(const std::function<void(Settings&)>& change = nullptr) {
    Settings chosen = patient_settings();
    GetParam().apply(chosen);
    if (change) change(chosen);
    return chosen;
  }
};

// Bytes that do not compress.
inline std::string noise(std::size_t size) {
  std::minstd_rand random(static_cast<unsigned>(size));
  std::string bytes(size, '\0');
  std::generate(bytes.begin(), bytes.end(), [&random] { return static_cast<char>(random() >> 8); });
  return bytes;
}

}  // namespace roost::test

#define ROOST_OVER_EACH_WIRING(suite) \
  INSTANTIATE_TEST_SUITE_P(Over, suite, ::testing::ValuesIn(wirings()), ::testing::PrintToStringParamName())
