#include "server/opening.h"

#include <array>

#include "call/event_reporter.h"
#include "native/connection.h"
#include "tls/credentials.h"

namespace roost {

void Opening::start() {
  timer_.start(hookup_.loop.timers(), hookup_.handshake_deadline);
  hookup_.stream->wait_readable(shared_from_this());
}

void Opening::drop() {
  done_ = nullptr;
  timer_.cancel();
  hookup_.stream->close();
}

void Opening::on_readable() {
  if (!done_) return;
  std::string& seen = hookup_.first_bytes;
  std::array<char, kMostBytesSniffed> room{};
  const ByteStream::Transfer input = hookup_.stream->read_some(std::span(room).subspan(seen.size()));
  // Probes open a port and close it again, so only a failure of TLS is worth a log line.
  if (input.end) return fail("the peer closed it in the handshake", false);
  if (input.over()) return fail(input.error, hookup_.stream->encrypted());
  seen.append(room.data() + seen.size(), input.bytes);
  const Speech speech = sniff(seen);
  const tls::Credentials* tls = transports_.tls.get();
  if (speech == Speech::tls && tls != nullptr && tls->has_certificate() && !hookup_.stream->encrypted()) {
    hookup_.stream = tls->accept(hookup_.loop, std::move(hookup_.stream), std::exchange(seen, {}));
  } else if (speech != Speech::undecided) {
    return choose(speech);
  }
  hookup_.stream->wait_readable(shared_from_this());
}

void Opening::on_timeout() {
  const auto alive = shared_from_this();
  on_readable();  // If it is this process that was paused, the peer's bytes are waiting unread.
  if (done_) fail("the handshake timed out", false);
}

void Opening::choose(Speech speech) {
  Opener opener = native::open;
  if (speech == Speech::http1) opener = transports_.serve_http1;
  if (speech == Speech::http2) opener = transports_.serve_http2;
  std::string refusal;
  if (transports_.tls && transports_.tls->required() && !transports_.plain_callers &&
      !hookup_.stream->encrypted()) {
    refusal = "this server requires TLS";
  } else if (speech == Speech::tls) {
    refusal = "this server does not speak TLS";
  } else if (opener == nullptr) {
    refusal = fmt::format("this server was built without {}", speech == Speech::http1 ? "HTTP" : "gRPC");
  }
  if (!refusal.empty()) {
    report(refusal, true);
    hookup_.refusal = failed_precondition(refusal);
  }
  finish(opener != nullptr ? opener : native::open);
}

void Opening::report(const std::string& why, bool log) {
  const Endpoint& address = hookup_.stream->remote();
  if (log) hookup_.loop.log().warn("closing the connection with {}: {}", address, why);
  report_event(hookup_.loop, hookup_.settings, {ConnectionEvent::Kind::error, true, address, nullptr, why});
}

void Opening::fail(const std::string& why, bool log) {
  report(why, log);
  hookup_.stream->close();
  finish(nullptr);
}

void Opening::finish(Opener opener) {
  const auto alive = shared_from_this();
  timer_.cancel();
  std::exchange(done_, nullptr)(*this, opener, std::move(hookup_));
}

}  // namespace roost
