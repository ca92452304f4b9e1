#include "roost/runtime/server.h"

#include <boost/asio/signal_set.hpp>
#include <csignal>

#include "directory/identity.h"
#include "discovery/advertise.h"
#include "runtime/heartbeat_sender.h"
#include "runtime/probe_port.h"
#include "runtime/probes.h"
#include "runtime/protocols.h"
#include "runtime/setting_table.h"
#include "server/frontend.h"
#include "tls/credentials.h"

namespace roost {
namespace {

Error cut_off(const Frontend::DrainReport& report, Duration timeout) {
  constexpr std::size_t kMostNamed = 20;
  const auto named = std::span(report.unconfirmed).first(std::min(report.unconfirmed.size(), kMostNamed));
  return deadline_exceeded(fmt::format(
      "calls or callers were still there after {}, and were cut off{}{}", format_duration(timeout),
      named.empty() ? "" : "; no confirmation came from ", fmt::join(named, ", ")));
}

}  // namespace

class Server::State {
 public:
  enum class Role { provider, callbacks, pages_only };

  State(Runtime& runtime, ServerSettings settings) : runtime_(runtime), settings_(std::move(settings)) {}

  void add(Service& service) {
    const std::scoped_lock lock(mutex_);
    if (phase_ != Phase::fresh) {
      throw Exception(failed_precondition("a service cannot be added once its server has started"));
    }
    if (Status added = services_.add(service); !added && mistake_) mistake_ = added;
  }

  Status start_unless_serving() { return phase_ == Phase::serving ? Status() : start(Role::provider); }

  Status start(Role role) {
    if (Status allowed = check_may_block("starting a server"); !allowed) return allowed;
    const std::scoped_lock lock(mutex_);
    if (phase_ != Phase::fresh) return failed_precondition("a server starts only once");
    Status started = role == Role::pages_only || has_services()
                         ? prepare()
                         : failed_precondition("the server has no service: add one before starting it");
    if (started) started = role == Role::callbacks ? take_callbacks() : listen();
    if (started && role == Role::provider && !services_.implementations().empty()) started = publish();
    phase_ = started ? Phase::serving : Phase::stopped;
    if (!started) {
      metrics_.reset();
      probe_port_.reset();
      registration_.reset();
      frontend_.reset();
    }
    return started;
  }

  Status stop() {
    request_stop();
    if (Status allowed = check_may_wait_for_handlers(); !allowed) return allowed;
    const std::scoped_lock lock(mutex_);
    if (phase_ != Phase::serving) {
      phase_ = Phase::stopped;
      return drained_;
    }
    phase_ = Phase::stopping;
    stopping_.request_stop();
    // Now, since a caller may leave as soon as it sees the server unlisted.
    std::size_t callers = frontend_->connections();

    // The server takes calls until it has deregistered, so those must be left time to finish.
    const EventLoop& loop = runtime_.loops()[0];
    const TimePoint deadline = loop.now() + settings_.drain_timeout;
    if (const Status withdrawn =
            registration_ ? registration_->withdraw(settings_.drain_timeout / 2) : Status();
        !withdrawn) {
      log().warn("{} could not deregister: {}", address_, withdrawn.error().message());
    } else if (registration_) {
      log().info("{} deregistered", address_);
    }
    if (heartbeats_) heartbeats_->leave();
    if (takes_callbacks_ && !runtime_.hub().stop_callbacks(settings_.drain_timeout / 2)) {
      log().warn("a server has not confirmed that it makes no more callbacks");
    }
    callers = std::max(callers, frontend_->connections());
    const Frontend::DrainReport report = frontend_->drain(clamp_wait(deadline - loop.now()));
    if (!report.clean) drained_ = cut_off(report, settings_.drain_timeout);
    if (takes_callbacks_) runtime_.hub().callbacks_claimed() = false;
    phase_ = Phase::stopped;
    log().info("{} has stopped: {}/{} callers confirmed, in-flight {}{}",
               takes_callbacks_ ? "the callback server" : address_.to_string(),
               callers - std::min(callers, report.unconfirmed.size()), callers, report.calls_cut,
               drained_ ? "" : "; " + drained_.error().message());
    return drained_;
  }

  Status check_may_wait_for_handlers() const {
    if (pools_made_ && std::any_of(services_.pools().begin(), services_.pools().end(),
                                   std::mem_fn(&WorkerPool::owns_this_thread))) {
      return failed_precondition("a handler cannot wait for its own server to stop");
    }
    return check_may_block("stopping a server");
  }

  Phase phase() const { return phase_; }
  bool inherited() const { return runtime_.loops().inherited(); }
  void request_stop() { waiting_room_.stop(); }
  asio::io_context& waiting_room() { return waiting_room_; }
  const Endpoint& address() const { return address_; }
  const Log& log() const { return runtime_.log(); }

 private:
  bool has_services() const {
    return !mistake_ || !services_.implementations().empty() || services_.has_gateway();
  }

  std::string_view why_not_ready() const {
    if (phase_ == Phase::serving) return {};
    return phase_ == Phase::fresh ? "the server is starting" : "the server is stopping";
  }

  Pages pages() const {
    Pages all = settings_.pages;
    if (runtime_.settings().metrics.enabled) {
      all.try_emplace("/metrics", [this] {
        return Page{std::string(MetricSheet::kContentType), runtime_.metrics()};
      });
    }
    return all;
  }

  Status prepare() {
    if (!mistake_) return mistake_;
    Settings effective = runtime_.settings();
    effective.server = settings_;
    if (Status valid = validate(effective); !valid) return valid;

    standard_services_ = make_standard_services(services_, pages(), probes_.pages(), stopping_.get_token());
    for (const auto& standard : standard_services_) services_.add_standard(*standard);
    if (Status opened = services_.open(settings_, runtime_.loops().size(), effective.metrics.enabled);
        !opened) {
      return opened;
    }
    pools_made_ = true;
    Transports transports = runtime_.hub().transports();
    transports.plain_callers = settings_.plain_callers;
    frontend_.emplace(runtime_.loops(), services_, settings_, effective.connection, transports);
    metrics_ = runtime_.add_metrics([this](MetricSheet& sheet) {
      services_.write_metrics(sheet);
      sheet.gauge("roost_server_held_bytes",
                  "Unread replies, the requests of unfinished calls, and messages that are still arriving.",
                  frontend_->held_bytes());
    });
    return {};
  }

  Status listen() {
    if (const auto& tls = runtime_.hub().transports().tls;
        tls && tls->required() && !tls->has_certificate() && !settings_.plain_callers) {
      return failed_precondition(
          "TLS is required, so a server needs tls-certificate and tls-key; or set plain-callers");
    }
    if (!settings_.probe_listen.empty()) {
      probe_port_.emplace(runtime_.loops(), probes_.pages(), runtime_.settings().connection,
                          runtime_.hub().transports());
      if (Status opened = probe_port_->open(settings_.probe_listen); !opened) return opened;
    }
    const auto bound = frontend_->listen(*parse_listen_address(settings_.listen));
    if (!bound) return bound.error();
    const auto advertised = services_.implementations().empty()
                                ? Advertised{*bound, "it registers nothing"}
                                : choose_advertised(*bound, settings_.advertise, settings_.advertise_from,
                                                    runtime_.registry().servers(), this_host());
    if (!advertised) return advertised.error();
    address_ = advertised->address;
    frontend_->serve(address_, instance_);
    log().info("listening on {}; advertising {} ({})", *bound, address_, advertised->reason);
    if (advertised->local_only) {
      log().warn("other hosts cannot dial {}; if they should, set advertise or advertise-from", address_);
    }
    return {};
  }

  Status take_callbacks() {
    ClientHub& hub = runtime_.hub();
    if (hub.callbacks_claimed().exchange(true)) {
      return already_exists("another server takes this runtime's callbacks");
    }
    takes_callbacks_ = true;
    frontend_->serve_callbacks(
        [&hub](EventLoop& loop, detail::CallSink* sink) { hub.pool(loop.index()).set_callback_sink(sink); });
    return {};
  }

  Status publish() {
    const bool is_monitor = services_.implementations().contains(kMonitorInterface);
    Offer offer;
    for (const auto& [interface, implementation] : services_.implementations()) {
      Provider& provider = offer[interface];
      provider.address = address_;
      provider.implementation = implementation;
      provider.protocols = served_protocols();
      provider.weight = static_cast<std::uint32_t>(settings_.weight);
      provider.zone = settings_.zone.empty() ? runtime_.settings().zone : settings_.zone;
      provider.tags = *parse_tags(settings_.tags);
      provider.started = runtime_.loops()[0].now();
      provider.instance = instance_;
      provider.heartbeats = !is_monitor;
    }

    Registry& registry = runtime_.registry();
    registration_ = registry.publish(std::move(offer));
    if (Status listed = registration_->wait_until_listed(); !listed) {
      if (listed.error().cause() != Cause::registry_unreachable) return listed;
      log().warn("{}; {} will register as soon as it can", listed.error().message(), address_);
    }
    if (!is_monitor) {
      const auto open_channel = [this](const std::string& monitor) {
        return runtime_.channel(kMonitorInterface, fmt::format("{}://{}", kNativeProtocol, monitor));
      };
      heartbeats_.emplace(open_channel, runtime_.loops(), services_, registry.watch(kMonitorInterface),
                          secret_);
    }
    return {};
  }

  Runtime& runtime_;
  const ServerSettings settings_;
  std::mutex mutex_;
  std::atomic<Phase> phase_ = Phase::fresh;
  Status mistake_;
  Status drained_;
  bool takes_callbacks_ = false;
  std::atomic<bool> pools_made_ = false;  // Readable while `stop` holds the mutex.
  std::stop_source stopping_;
  std::vector<std::unique_ptr<Service>> standard_services_;
  ServiceTable services_;
  Probes probes_{runtime_.loops(), services_, [this] { return why_not_ready(); }};
  Endpoint address_;
  const std::string secret_ = new_secret();
  const std::string instance_ = instance_of(secret_);
  asio::io_context waiting_room_;  // Where `run` waits for a signal.
  std::optional<Frontend> frontend_;
  std::unique_ptr<Registration> registration_;
  std::optional<HeartbeatSender> heartbeats_;
  std::optional<ProbePort> probe_port_;
  Subscription metrics_;
};

Server::Server(Runtime& runtime, ServerSettings settings)
    : state_(std::make_unique<State>(runtime, std::move(settings))) {}

Server::~Server() {
  if (state_->inherited()) {
    static_cast<void>(state_.release());  // Its port and its nodes are the parent's.
    return;
  }
  if (const Status allowed = state_->check_may_wait_for_handlers(); !allowed) {
    state_->log().error("a server was destroyed where it would wait for itself: {}",
                        allowed.error().message());
    std::terminate();
  }
  static_cast<void>(stop());
}

void Server::add(Service& service) { state_->add(service); }
Status Server::start() { return state_->start(State::Role::provider); }
Status Server::start_callbacks() { return state_->start(State::Role::callbacks); }
Status Server::start_without_services() { return state_->start(State::Role::pages_only); }

Server::Phase Server::phase() const { return state_->phase(); }
Status Server::stop() { return state_->stop(); }
void Server::request_stop() { state_->request_stop(); }
const Endpoint& Server::address() const { return state_->address(); }

Status Server::run(const RunHooks& hooks) {
  Status status = check_may_block("running a server");
  if (status) {
    // Installed before the server is visible, so that a signal can never skip the drain.
    asio::signal_set signals(state_->waiting_room(), SIGTERM, SIGINT);
    signals.async_wait([](const boost::system::error_code& /*error*/, int /*signal*/) {});
    status = state_->start_unless_serving();
    if (status && hooks.started) hooks.started();
    if (status) state_->waiting_room().run();
  }
  if (!status) {
    state_->log().error("{}", status.error().message());
    return status;
  }
  if (hooks.stopping) hooks.stopping();
  return stop();
}

}  // namespace roost
