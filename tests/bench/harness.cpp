#include "harness.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>
#include <thread>

namespace bench {
namespace {

constexpr std::chrono::milliseconds kWarmUp{500};
constexpr unsigned kPrecisionBits = 6;

std::size_t bucket_of(std::uint64_t nanoseconds) {
  const auto shift = static_cast<unsigned>(std::bit_width(nanoseconds >> (kPrecisionBits + 1)));
  return (std::size_t{shift} << kPrecisionBits) + (nanoseconds >> shift);
}

std::uint64_t floor_of(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> kPrecisionBits, 1) - 1;
  return (bucket - (shift << kPrecisionBits)) << shift;
}

std::string random_bytes(std::size_t count) {
  std::minstd_rand random(std::random_device{}());
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

}  // namespace

bool Tally::record(Clock::time_point& began, bool correct) {
  const Clock::time_point now = Clock::now();
  if (!correct) {
    ++errors_;
  } else if (now >= from_ && now < until_) {
    ++calls_;
    ++latencies_[bucket_of(static_cast<std::uint64_t>((now - began).count()))];
  }
  began = now;
  return now < until_;
}

void Tally::merge(const Tally& other) {
  calls_ += other.calls_;
  errors_ += other.errors_;
  for (std::size_t bucket = 0; bucket < latencies_.size(); ++bucket) {
    latencies_[bucket] += other.latencies_[bucket];
  }
}

double Tally::percentile_us(double share) const {
  const auto timed =
      static_cast<double>(std::accumulate(latencies_.begin(), latencies_.end(), std::uint64_t{0}));
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < latencies_.size(); ++bucket) {
    seen += latencies_[bucket];
    if (static_cast<double>(seen) >= share * timed) {
      return static_cast<double>(floor_of(bucket)) / 1000;
    }
  }
  return 0;
}

std::string Tally::report() const {
  const double rate = static_cast<double>(calls_) / std::chrono::duration<double>(until_ - from_).count();
  return fmt::format("{:.0f} {:.1f} {:.1f} {}", rate, percentile_us(0.5), percentile_us(0.99), errors_);
}

void run_blocking_callers(const Workload& workload, Tally& tally,
                          const std::function<void(std::size_t, Tally&)>& caller) {
  std::vector<Tally> tallies(workload.connections * workload.in_flight_each, tally);
  std::vector<std::thread> threads;
  for (std::size_t index = 0; index < tallies.size(); ++index) {
    threads.emplace_back([&, index] { caller(index % workload.connections, tallies[index]); });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Tally& own : tallies) tally.merge(own);
}

int run_contestant(int argc, char** argv, const std::vector<std::string>& styles,
                   const std::function<int(std::uint16_t)>& serve,
                   const std::function<void(const Workload&, Tally&)>& drive) {
  const std::vector<std::string> args(argv + 1, argv + argc);
  try {
    const auto port = [&args] { return static_cast<std::uint16_t>(std::stoul(args[1])); };
    if (args.size() == 2 && args[0] == "server") return serve(port());
    if (args.size() == 7 && args[0] == "client" && std::count(styles.begin(), styles.end(), args[6]) != 0) {
      const Workload workload{port(), random_bytes(std::stoul(args[2])), std::stoul(args[3]),
                              std::stoul(args[4]), args[6]};
      const Clock::time_point from = Clock::now() + kWarmUp;
      Tally tally(from, from + std::chrono::duration_cast<Clock::duration>(
                                   std::chrono::duration<double>(std::stod(args[5]))));
      drive(workload, tally);
      fmt::print("{}\n", tally.report());
      return tally.errors() == 0 ? 0 : 1;
    }
  } catch (const std::invalid_argument&) {
    fmt::print(stderr, "an argument is not a number\n");
  } catch (const std::exception& failure) {
    fmt::print(stderr, "{}\n", failure.what());
    return 1;
  }
  fmt::print(stderr,
             "usage: {0} server PORT\n       {0} client PORT BYTES CONNECTIONS IN_FLIGHT_EACH SECONDS {1}\n",
             argv[0], fmt::join(styles, "|"));
  return 2;
}

}  // namespace bench
