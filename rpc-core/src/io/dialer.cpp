#include "io/dialer.h"

#include <deque>

#include "io/tcp_stream.h"

namespace roost {

using boost::system::error_code;

class Dialer::Operation : public std::enable_shared_from_this<Operation> {
 public:
  Operation(EventLoop& loop, const SocketOptions& options, Endpoint target, TimePoint deadline, Callback done)
      : loop_(loop),
        options_(options),
        target_(std::move(target)),
        deadline_(deadline),
        done_(std::move(done)) {}

  void start(NameResolver& resolver) {
    error_code not_literal;
    const auto literal = asio::ip::make_address(target_.host(), not_literal);
    if (!not_literal) return on_resolved(NameResolver::Addresses{literal});
    timer_.start(loop_.timers(), deadline_);
    resolver.resolve(target_.host(), [&loop = loop_, weak = weak_from_this()](const auto& found) {
      loop.post([weak, found] {
        if (const auto self = weak.lock(); self && self->done_) self->on_resolved(found);
      });
    });
  }

  void abandon() {
    done_ = nullptr;
    timer_.cancel();
    close_socket();
  }

 private:
  void on_resolved(const Result<NameResolver::Addresses>& found) {
    if (!found) return fail(found.error().message());
    for (const auto& address : *found) addresses_.emplace_back(address, target_.port());
    connect_next();
  }

  void connect_next() {
    const TimePoint now = loop_.now();
    timer_.start(loop_.timers(), now + (deadline_ - now) / std::ssize(addresses_));
    error_code reported_by_connect;
    socket_.open(addresses_.front().protocol(), reported_by_connect);
    close_on_exec(socket_.native_handle());
    set_buffer_sizes(socket_.native_handle(), options_);
    socket_.async_connect(addresses_.front(), [self = shared_from_this()](error_code error) {
      if (self->done_) self->on_connect(error);
    });
  }

  void on_connect(error_code error) {
    // A socket that the timer closed may have connected just before.
    if (!socket_.is_open() && (!error || error == asio::error::operation_aborted)) {
      error = asio::error::timed_out;
    }
    if (!error) return finish(make_tcp_stream(std::move(socket_), target_, options_));
    close_socket();
    addresses_.pop_front();
    addresses_.empty() ? fail(error.message()) : connect_next();
  }

  void on_timeout() { addresses_.empty() ? fail("resolving its name timed out") : close_socket(); }

  void close_socket() {
    error_code ignored;
    socket_.close(ignored);
  }

  void fail(std::string_view why) { finish(cannot_connect(target_, why)); }

  void finish(Result<std::unique_ptr<ByteStream>> outcome) {
    const auto alive = shared_from_this();
    timer_.cancel();
    std::exchange(done_, nullptr)(std::move(outcome));
  }

  EventLoop& loop_;
  SocketOptions options_;
  Endpoint target_;
  TimePoint deadline_;
  Callback done_;
  TcpSocket socket_{loop_.context()};
  std::deque<Tcp::endpoint> addresses_;
  Timer timer_{[this] { on_timeout(); }};
};

Dialer::Dialer(EventLoop& loop, NameResolver& resolver, const SocketOptions& options, const Endpoint& target,
               TimePoint deadline, Callback done)
    : operation_(std::make_shared<Operation>(loop, options, target, deadline, std::move(done))) {
  operation_->start(resolver);
}

Dialer::~Dialer() { operation_->abandon(); }

}  // namespace roost
