#include "roost/client/client_streams.h"

namespace roost::detail {
namespace {

// A call whose outcome goes to its stream.
class StreamCall final : public ClientCall {
 public:
  static std::shared_ptr<StreamCore> open(PreparedCall&& prepared) {
    auto* call = new StreamCall(std::move(prepared));
    call->hold();
    std::shared_ptr<StreamCore> for_the_caller(call->stream, [call](StreamCore* /*unused*/) {
      call->cancel();
      call->release();
    });
    call->start();
    return for_the_caller;
  }

 private:
  explicit StreamCall(PreparedCall&& prepared)
      : ClientCall(std::move(prepared)),
        core_(std::make_shared<StreamCore>(loop(), StreamCore::End::caller, message_limit())) {
    stream = core_.get();
    if (extras) core_->set_gzip(extras->gzip);
    core_->set_on_abort([this] { cancel(); });
  }

  bool parse(const Encoded& /*reply*/) override { return true; }

  void complete(Where /*where*/) override {
    core_->finish(outcome());
    release();
  }

  void destroy() override { delete this; }

  std::shared_ptr<StreamCore> core_;
};

}  // namespace

CallerEnd::CallerEnd(PreparedCall&& call) : stream_(StreamCall::open(std::move(call))) {}

}  // namespace roost::detail
