#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "io/loop_group.h"
#include "roost/client/stub.h"

namespace roost::detail {
namespace {

// A call that lives on its caller's stack. It sleeps on a futex, since the standard library's semaphores
// spin first, which costs many callers two thirds of their throughput.
class BlockingCall final : public ClientCall {
 public:
  BlockingCall(PreparedCall call, Message& response) : ClientCall(std::move(call)), response_(response) {}

  Status run() {
    start();
    while (done_.load(std::memory_order_acquire) == 0) futex(&done_, FUTEX_WAIT_PRIVATE, 0);
    return error() ? Status(*error()) : Status();
  }

 private:
  static void futex(void* word, int operation, int value) {
    syscall(SYS_futex, word, operation, value, nullptr);
  }

  Message& response() override { return response_; }

  // The caller may return as soon as the store lands. The kernel uses only the word's address after that.
  void complete(Where /*where*/) override {
    void* word = &done_;
    done_.store(1, std::memory_order_release);
    futex(word, FUTEX_WAKE_PRIVATE, 1);
  }

  void destroy() override {}

  Message& response_;
  std::atomic<std::uint32_t> done_ = 0;
};

}  // namespace

Status call_and_wait(PreparedCall call, Message& response) {
  BlockingCall blocking(std::move(call), response);
  if (Status allowed = check_may_block("a blocking call"); !allowed) {
    return allowed.error().with_call(blocking.method.path(), {});
  }
  return blocking.run();
}

}  // namespace roost::detail
