#include "roost/base/time.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace roost {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration length;
  Duration shown_from;
};

constexpr std::array<Unit, 5> kUnits{
    {{"h", 1h, 1h}, {"m", 1min, 2min}, {"s", 1s, 1s}, {"ms", 1ms, 1ms}, {"us", 1us, 1ns}}};

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  text = trim(text);
  double count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count, std::chars_format::fixed);
  if (error == std::errc() && std::isfinite(count) && count >= 0) {
    const std::string name = lower_case(trim(std::string_view(end, text.end())));
    for (const Unit& unit : kUnits) {
      if (name != unit.name) continue;
      const double ticks = std::round(count * static_cast<double>(unit.length.count()));
      return clamp_wait(std::chrono::duration<double, Duration::period>(ticks));
    }
  }
  return invalid_argument(
      fmt::format("'{}' is not a duration: write a number and a unit (us, ms, s, m or h), as in 10s", text));
}

std::string format_duration(Duration duration) {
  for (const Unit& unit : kUnits) {
    if (duration < unit.shown_from) continue;
    const double count = std::chrono::duration<double>(duration) / unit.length;
    return fmt::format("{}{}", std::round(count * 1000) / 1000, unit.name);
  }
  return "0s";
}

}  // namespace roost
