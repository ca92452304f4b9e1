// A program of its own, since it replaces the allocator.
#include <cstdlib>
#include <new>

#include "support/eventually.h"
#include "support/lab.h"
#include "support/matchers.h"

namespace {

std::atomic<std::size_t> allocations = 0;

}  // namespace

// The linker sends Asio's allocations here.
extern "C" void* real_aligned_alloc(std::size_t alignment, std::size_t size) __asm__("__real_aligned_alloc");
extern "C" void* counted_aligned_alloc(std::size_t alignment,
                                       std::size_t size) __asm__("__wrap_aligned_alloc");
extern "C" void* counted_aligned_alloc(std::size_t alignment, std::size_t size) {
  ++allocations;
  return real_aligned_alloc(alignment, size);
}

void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace roost::test {
namespace {

// Its messages have no text, so Protobuf allocates nothing for them.
class Counter final : public lab::LedgerService {
  Reply<lab::Note> Get(Context& /*context*/, const lab::Note& /*request*/) override { co_return lab::Note(); }
};

class Allocations : public ::testing::TestWithParam<int> {};

TEST_P(Allocations, ASmallCallMakesNoneOnEitherSide) {
  constexpr int kCalls = 20'000;
  Node serving;
  Node node;
  Counter counter;
  Server server(serving.runtime);
  server.add(counter);
  ASSERT_THAT(server.start(), Succeeds());
  const auto ledger = node.runtime.client<lab::LedgerClient>(server.address().to_string());

  const auto call_many = [&] {
    std::atomic<int> running = GetParam();
    for (int caller = 0; caller < GetParam(); ++caller) {
      node.runtime.spawn([&]() -> asio::awaitable<void> {
        const lab::Note request;
        for (int call = 0; call < kCalls / GetParam(); ++call) {
          const auto reply = co_await ledger.Get(request);
          EXPECT_TRUE(reply);
        }
        --running;
      });
    }
    EXPECT_TRUE(eventually([&] { return running == 0; }));
  };
  call_many();
  const std::size_t before = allocations;
  call_many();
  // What is left is for starting the callers, and for reviews and timers, which go by time and not by calls.
  EXPECT_LT(allocations - before, 20 * GetParam() + kCalls / 20);
}

INSTANTIATE_TEST_SUITE_P(InFlight, Allocations, ::testing::Values(1, 100));

}  // namespace
}  // namespace roost::test
