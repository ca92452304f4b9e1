#include "daemon/heartbeat_receiver.h"

#include "daemon/identity.h"

namespace roost::monitor {

void HeartbeatReceiver::start_judging(const Endpoint& own_address) {
  session_.loop().post([this, address = own_address.to_string()] {
    evictor_ = std::make_shared<Evictor>(session_, rules_, address);
    evictor_->begin();
  });
}

void HeartbeatReceiver::stop_judging() {
  session_.loop().run_and_wait([this] {
    if (const auto evictor = std::exchange(evictor_, nullptr)) evictor->finish();
  });
}

Reply<v1::BeatReply> HeartbeatReceiver::Beat(Context& context, const v1::BeatRequest& beat) {
  if (Status valid = check_identity(beat.instance(), beat.address(), beat.interfaces()); !valid) {
    co_return valid.error();
  }
  session_.loop().post([this, beat, connection = context.remote()] {
    if (evictor_) evictor_->heard(beat, connection);
  });
  v1::BeatReply reply;
  reply.set_period_us(static_cast<std::uint64_t>(rules_.heartbeat_period() / std::chrono::microseconds(1)));
  co_return reply;
}

}  // namespace roost::monitor
