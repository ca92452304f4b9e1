#include "daemon/prober.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace roost::monitor {
namespace {

using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t kMostAtOnce = 512;

// A live server closes a connection whose other end has finished, whatever its protocols and TLS.
asio::awaitable<Probe> probe_port(Endpoint address, Duration patience) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  error_code error;
  auto token = asio::redirect_error(asio::use_awaitable, error);
  std::vector<tcp::endpoint> endpoints(
      1, tcp::endpoint(asio::ip::make_address(address.host(), error), address.port()));
  if (error) {
    tcp::resolver resolver(executor);
    const std::string port = std::to_string(address.port());
    const auto found = co_await resolver.async_resolve(address.host(), port, token);
    endpoints.assign(found.begin(), found.end());
  }
  const auto socket = std::make_shared<tcp::socket>(executor);
  asio::steady_timer timeout(executor, patience);
  timeout.async_wait([socket](error_code cancelled) {
    if (!cancelled) socket->close(cancelled);
  });
  co_await asio::async_connect(*socket, endpoints, token);
  if (error) co_return error == asio::error::connection_refused ? Probe::refused : Probe::unreachable;
  socket->shutdown(tcp::socket::shutdown_send, error);
  char byte = 0;
  co_await socket->async_read_some(asio::buffer(&byte, 1), token);
  if (!error || error == asio::error::eof) co_return Probe::answered;
  co_return socket->is_open() ? Probe::unreachable : Probe::mute;
}

}  // namespace

void Prober::probe(const Dossier& server) {
  const bool urgent = server.next_probe == server.probing_since;
  waiting_.insert(urgent ? waiting_.begin() : waiting_.end(),
                  {server.provider.instance, server.provider.address});
  if (workers_ == kMostAtOnce) return;
  ++workers_;
  tasks_.spawn(work());
}

void Prober::close() {
  waiting_.clear();
  tasks_.cancel();
}

asio::awaitable<void> Prober::work() {
  while (!waiting_.empty()) {
    const Target target = std::move(waiting_.front());
    waiting_.pop_front();
    const Probe outcome = co_await probe_port(target.address, patience_);
    roster_.probed(target.instance, outcome, loop_.now());
  }
  --workers_;
}

}  // namespace roost::monitor
