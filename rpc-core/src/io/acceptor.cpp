#include "io/acceptor.h"

#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>

#include "io/name_resolver.h"

namespace roost {
namespace {

using boost::system::error_code;

constexpr Duration kPauseAfterFailure = std::chrono::milliseconds(100);

}  // namespace

Result<Endpoint> Acceptor::listen(const Endpoint& address, int backlog) {
  const auto refuse = [&address](const std::string& why) {
    return unavailable(fmt::format("cannot listen on {}: {}", address, why));
  };
  const auto found = NameResolver::look_up(address.host());
  if (!found) return refuse(found.error().message());
  try {
    const Tcp::endpoint local(found->front(), address.port());
    socket_.open(local.protocol());
    close_on_exec(socket_.native_handle());
    socket_.set_option(Tcp::acceptor::reuse_address(options_.reuse_address));
    set_buffer_sizes(socket_.native_handle(), options_);
    if (local.address().is_v6()) socket_.set_option(asio::ip::v6_only(false));
    socket_.bind(local);
    socket_.listen(backlog);
    return to_endpoint(socket_.local_endpoint());
  } catch (const boost::system::system_error& failure) {
    error_code ignored;
    socket_.close(ignored);
    return refuse(failure.code().message());
  }
}

void Acceptor::start() {
  loop_.post([self = shared_from_this()] { self->accept(); });
}

void Acceptor::close() {
  loop_.post([self = shared_from_this()] {
    error_code ignored;
    self->socket_.close(ignored);
    self->pause_.cancel();
  });
}

void Acceptor::accept() {
  EventLoop& target = loops_[accepted_ % loops_.size()];
  socket_.async_accept(target.context(), remote_,
                       [self = shared_from_this(), &target](const error_code& error, TcpSocket socket) {
                         if (self->socket_.is_open()) self->on_accept(target, error, std::move(socket));
                       });
}

void Acceptor::on_accept(EventLoop& target, const error_code& error, TcpSocket socket) {
  if (error) {
    // Usually descriptors have run out. The connection stays queued, so trying again at once would spin.
    if (!std::exchange(failing_, true)) loop_.log().error("cannot accept connections: {}", error.message());
    return pause_.start(loop_.timers(), loop_.now() + kPauseAfterFailure);
  }
  if (std::exchange(failing_, false)) loop_.log().info("accepting connections again");
  ++accepted_;
  asio::post(target.context(),
             [self = shared_from_this(), &target,
              stream = make_tcp_stream(std::move(socket), to_endpoint(remote_), options_)]() mutable {
               self->on_connection_(target, std::move(stream));
             });
  accept();
}

}  // namespace roost
