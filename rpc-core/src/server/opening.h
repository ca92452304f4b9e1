#pragma once

#include <functional>

#include "call/transports.h"
#include "server/sniff.h"

namespace roost {

// An accepted connection until it is known what it speaks: TLS or not, and then which protocol.
class Opening final : public ByteStream::Waiter, public std::enable_shared_from_this<Opening> {
 public:
  // Called once, unless it is dropped. Without an opener the connection has been closed.
  using Done = std::function<void(Opening&, Opener, Hookup)>;

  Opening(Hookup hookup, const Transports& transports, Done done)
      : hookup_(std::move(hookup)), transports_(transports), done_(std::move(done)) {}

  // `done` is not called inside this.
  void start();
  void drop();

 private:
  void on_readable() override;
  void on_writable() override {}
  void on_timeout();
  void choose(Speech speech);
  void report(const std::string& why, bool log);
  void fail(const std::string& why, bool log);
  void finish(Opener opener);

  Hookup hookup_;
  const Transports& transports_;
  Done done_;
  Timer timer_{[this] { on_timeout(); }};
};

}  // namespace roost
