#include "tls/dialer.h"

#include "tls/credentials.h"

namespace roost::tls {

class Dialer::Operation final : public ByteStream::Waiter, public std::enable_shared_from_this<Operation> {
 public:
  Operation(EventLoop& loop, Network& network, const SocketOptions& options, const Credentials* credentials,
            const Target& target, TimePoint deadline, Network::Dialed done)
      : loop_(loop),
        network_(network),
        options_(options),
        credentials_(credentials),
        target_(target),
        deadline_(deadline),
        done_(std::move(done)) {}

  void dial() {
    dialing_ =
        network_.dial(loop_, options_, target_.address, deadline_,
                      [this](Result<std::unique_ptr<ByteStream>> plain) { on_dialed(std::move(plain)); });
  }

  void abandon() {
    done_ = nullptr;
    dialing_.reset();
    timer_.cancel();
    if (stream_) stream_->close();
  }

 private:
  void on_dialed(Result<std::unique_ptr<ByteStream>> plain) {
    const bool secure = credentials_ != nullptr && (credentials_->required() || !target_.server_name.empty());
    if (!plain || !secure) return finish(std::move(plain));
    if (target_.server_name.empty()) {
      return fail("set tls-ca or tls-server-name, so that its certificate can be checked");
    }
    stream_ = credentials_->connect(loop_, std::move(*plain), target_.server_name, target_.protocol);
    timer_.start(loop_.timers(), deadline_);
    on_readable();
  }

  void on_readable() override {
    if (!done_) return;
    const ByteStream::Transfer progress = stream_->shake_hands();
    if (stream_->peer_is_plain() && !credentials_->required()) {
      timer_.cancel();
      stream_.reset();
      credentials_ = nullptr;
      return dial();
    }
    if (progress.over()) {
      return fail(progress.end ? "it closed the connection in the TLS handshake" : progress.error);
    }
    if (stream_->established()) return finish(std::unique_ptr<ByteStream>(std::move(stream_)));
    stream_->wait_readable(shared_from_this());
  }

  void on_writable() override { on_readable(); }

  void fail(std::string_view why) { finish(cannot_connect(target_.address, why)); }

  void finish(Result<std::unique_ptr<ByteStream>> outcome) {
    const auto alive = shared_from_this();
    timer_.cancel();
    std::exchange(done_, nullptr)(std::move(outcome));
  }

  EventLoop& loop_;
  Network& network_;
  const SocketOptions& options_;
  const Credentials* credentials_;
  const Target& target_;
  TimePoint deadline_;
  Network::Dialed done_;
  Network::Dialing dialing_;
  std::unique_ptr<Stream> stream_;
  Timer timer_{[this] { fail("the TLS handshake timed out"); }};
};

Dialer::Dialer(EventLoop& loop, Network& network, const SocketOptions& options,
               const Credentials* credentials, const Target& target, TimePoint deadline, Network::Dialed done)
    : operation_(std::make_shared<Operation>(loop, network, options, credentials, target, deadline,
                                             std::move(done))) {
  operation_->dial();
}

Dialer::~Dialer() { operation_->abandon(); }

}  // namespace roost::tls
