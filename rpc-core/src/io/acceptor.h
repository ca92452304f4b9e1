#pragma once

#include <functional>
#include <memory>

#include "io/network.h"
#include "io/tcp_stream.h"

namespace roost {

// Listens on a port, and hands each connection to the next loop of a group. It runs on the first loop.
class Acceptor final : public Listener, public std::enable_shared_from_this<Acceptor> {
 public:
  Acceptor(LoopGroup& loops, const SocketOptions& options, Callback on_connection)
      : loops_(loops), options_(options), on_connection_(std::move(on_connection)) {}

  Result<Endpoint> listen(const Endpoint& address, int backlog) override;
  void start() override;
  void close() override;

 private:
  void accept();
  void on_accept(EventLoop& target, const boost::system::error_code& error, TcpSocket socket);

  LoopGroup& loops_;
  EventLoop& loop_ = loops_[0];
  SocketOptions options_;
  Callback on_connection_;
  Tcp::acceptor socket_{loop_.context()};
  Tcp::endpoint remote_;
  std::size_t accepted_ = 0;
  bool failing_ = false;
  Timer pause_{[this] { accept(); }};
};

}  // namespace roost
