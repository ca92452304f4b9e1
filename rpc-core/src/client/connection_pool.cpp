#include "client/connection_pool.h"

#include "native/connection.h"
#include "tls/credentials.h"

namespace roost {
namespace {

Error no_callbacks() { return unimplemented("this client takes no calls from servers"); }

}  // namespace

bool ConnectionPool::speaks(const Provider& provider) const {
  return provider.speaks(kNativeProtocol) || speaks_grpc(provider);
}

bool ConnectionPool::speaks_grpc(const Provider& provider) const {
  return surroundings_.transports.call_grpc != nullptr && provider.speaks(kGrpcProtocol);
}

void ConnectionPool::let_go(std::shared_ptr<Peer> peer) {
  Peer& unwanted = *peer;
  const bool only_ours = peer.use_count() == 2;
  peer.reset();
  if (only_ours && !stopped_ && !takes_callbacks_) unwanted.retire_connection();
}

std::shared_ptr<Peer> ConnectionPool::peer(const Provider& provider, std::string_view interface,
                                           std::size_t slot) {
  const Transports& transports = surroundings_.transports;
  const bool grpc = speaks_grpc(provider) && (client_settings_.protocol == ClientSettings::Protocol::grpc ||
                                              !provider.speaks(kNativeProtocol));
  tls::Dialer::Target target{provider.address, transports.tls ? transports.tls->name_for(interface) : "",
                             grpc ? kHttp2Alpn : kNativeAlpn};
  auto& peer = peers_[fmt::format("{} {} {} {}", target.address, target.protocol, target.server_name, slot)];
  if (!peer) {
    peer =
        std::make_shared<Peer>(surroundings_, std::move(target), grpc ? transports.call_grpc : native::open);
  }
  if (!sweep_timer_.pending()) sweep_later();
  return peer;
}

void ConnectionPool::on_providers_changed() {
  unrouted_.drain(
      [this](detail::OutboundCall& call) { static_cast<detail::ClientCall&>(call).route(loop_.now()); });
}

detail::InboundCall* ConnectionPool::accept(detail::Responder& responder,
                                            const detail::CallRequest& request) {
  if (callback_sink_ != nullptr) return callback_sink_->accept(responder, request);
  responder.respond(request.id, no_callbacks(), nullptr);
  return nullptr;
}

void ConnectionPool::report_refusal(std::string_view method, const Remote& remote, const Error& error) {
  if (callback_sink_ != nullptr) callback_sink_->report_refusal(method, remote, error);
}

Result<detail::MethodInfo> ConnectionPool::describe(std::string_view method) const {
  return callback_sink_ != nullptr ? callback_sink_->describe(method) : no_callbacks();
}

void ConnectionPool::set_callback_sink(detail::CallSink* sink) {
  callback_sink_ = sink;
  take_callbacks(sink != nullptr);
}

bool ConnectionPool::stop_callbacks() {
  take_callbacks(false);
  return std::none_of(peers_.begin(), peers_.end(),
                      [](const auto& entry) { return entry.second->drain_pending(); });
}

void ConnectionPool::take_callbacks(bool taken) {
  if (std::exchange(takes_callbacks_, taken) == taken) return;
  for (const auto& [name, peer] : peers_) peer->renew_connection();
}

bool ConnectionPool::flush() {
  bool flushed = oneways_ == 0;
  for (const auto& [name, peer] : peers_) flushed = peer->flush() && flushed;
  return flushed;
}

void ConnectionPool::sweep() {
  // Only this loop hands peers out, so a count of one cannot rise behind our back.
  std::erase_if(peers_, [this](const auto& entry) {
    return entry.second->sweep(takes_callbacks_) && entry.second.use_count() == 1;
  });
  if (!peers_.empty()) sweep_later();
}

void ConnectionPool::sweep_later() {
  sweep_timer_.start(loop_.timers(), loop_.now() + client_settings_.unused_timeout / Peer::kSweepsUnused);
}

void ConnectionPool::stop() {
  stopped_ = true;
  sweep_timer_.cancel();
  const Error reason = cancelled("the caller's runtime stopped");
  for (const auto& [name, peer] : std::exchange(peers_, {})) peer->close(reason);
  unrouted_.fail(reason);
  held_.fail(reason);
}

}  // namespace roost
