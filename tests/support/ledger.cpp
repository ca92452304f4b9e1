#include "support/ledger.h"

namespace roost::test {

Reply<lab::Note> Ledger::Charge(Context& context, const lab::Note& request) {
  ++runs;
  on_run(request);
  if (failure != Code::ok) co_return Error(failure, "as tuned");
  const std::chrono::milliseconds time(request.number() + extra_ms);
  if (time.count() > 0) co_await sleep_for(time);
  lab::Note reply;
  reply.set_text(request.text());
  reply.set_served_by(context.server_address().to_string());
  co_return reply;
}

Reply<lab::Note> Ledger::Tune(Context& /*context*/, const lab::Note& request) {
  extra_ms = request.number();
  failure = request.text() == "fail" ? Code::internal : Code::ok;
  co_return lab::Note();
}

}  // namespace roost::test
