#include "roost/runtime/runtime.h"

#include "base/text.h"
#include "client/channel.h"
#include "directory/zookeeper_registry.h"
#include "io/countdown.h"
#include "io/cpu.h"
#include "io/task_group.h"
#include "roost/client/untyped_method.h"
#include "roost/runtime/server.h"
#include "runtime/listener_thread.h"
#include "runtime/protocols.h"
#include "runtime/registry_url.h"
#include "tls/credentials.h"

namespace roost {
namespace {

// How long the destructor waits for tasks that ignore cancellation, before it destroys them where they are.
constexpr Duration kTaskGrace = std::chrono::seconds(5);

Settings validated(Settings settings) {
  if (Status valid = validate(settings); !valid) throw Exception(valid.error());
  return settings;
}

std::shared_ptr<Registry> make_registry(const Settings& settings, const Log& log) {
  const RegistryUrl url = *parse_registry_url(settings.registry);
  if (const auto* location = std::get_if<zk::Location>(&url)) {
    return std::make_shared<ZooKeeperRegistry>(*location, settings.zookeeper, log);
  }
  if (const auto* addresses = std::get_if<std::vector<Endpoint>>(&url)) {
    return make_static_registry(*addresses);
  }
  return make_memory_registry();
}

std::shared_ptr<Feed> feed_of_addresses(std::string_view addresses) {
  return Feed::fixed("at the given addresses", parse_addresses(addresses));
}

// Bare addresses have no tags to choose by.
Routing for_addresses(const Routing& routing) { return {.balancer = routing.balancer}; }

std::shared_ptr<LoopGroup> make_loops(const Settings& settings, const Log& log) {
  return std::make_shared<LoopGroup>(settings.threads != 0 ? settings.threads : usable_cores(), log,
                                     polling_can_help() ? settings.poll_window : Duration::zero());
}

}  // namespace

class Runtime::State {
 public:
  State(Settings given, std::shared_ptr<Registry> given_registry, const Surroundings& surroundings)
      : settings(validated(std::move(given))),
        transports(*make_transports(settings, surroundings.network, log)),
        registry(given_registry ? std::move(given_registry) : make_registry(settings, log)),
        loops(surroundings.clock ? std::make_shared<LoopGroup>(log, surroundings.clock, surroundings.seed)
                                 : make_loops(settings, log)) {
    for (std::size_t index = 0; index < loops->size(); ++index) tasks.emplace_back((*loops)[index]);
  }

  std::shared_ptr<Feed> feed(std::string_view interface) const {
    if (Status valid = check_interface_name(interface); !valid) return Feed::fixed({}, valid.error());
    return registry->watch(std::string(interface));
  }

  void write_own_metrics(MetricSheet& sheet) const {
    hub->meters().write(sheet);
    registry->write_metrics(sheet);
    for (std::size_t index = 0; index < loops->size(); ++index) {
      const EventLoop::Connections& open = (*loops)[index].connections();
      constexpr std::string_view kHelp = "Connections that are open.";
      sheet.gauge("roost_connections", kHelp, open.accepted.load(), {{"side", "server"}});
      sheet.gauge("roost_connections", kHelp, open.dialled.load(), {{"side", "client"}});
    }
    if (const auto expiry = transports.tls ? transports.tls->expiry() : std::nullopt) {
      sheet.gauge("roost_tls_certificate_expiry_timestamp_seconds", "When the certificate in use expires.",
                  *expiry);
    }
    sheet.counter("roost_log_dropped_lines_total", "Log lines that were over their rate.",
                  log.lines_dropped());
  }

  void stop() {
    listeners.stop();
    if (!hub->flush()) log.warn("some oneway calls had not reached their servers when the runtime stopped");
    stopping = true;
    const Countdown tasks_done(tasks.size());
    for (std::size_t index = 0; index < tasks.size(); ++index) {
      (*loops)[index].post([&group = tasks[index], tasks_done] {
        group.cancel();
        group.when_empty([tasks_done] { tasks_done.arrive(); });
      });
    }
    hub->stop();
    if (!tasks_done.wait_for(kTaskGrace)) {
      log.error("destroying tasks that ignored cancellation for {}", format_duration(kTaskGrace));
    }
    loops->stop();
    if (transports.tls) transports.tls->freeze();
  }

  const Settings settings;
  const Log log{settings.log};
  const Transports transports;
  const std::shared_ptr<Registry> registry;
  const std::shared_ptr<LoopGroup> loops;
  const std::shared_ptr<ClientHub> hub = std::make_shared<ClientHub>(
      loops, settings.client, settings.connection, transports, settings.zone, settings.metrics.enabled);
  std::deque<TaskGroup> tasks;
  std::atomic<bool> stopping = false;
  ListenerThread listeners{log};

  std::mutex channels_mutex;
  std::map<std::string, std::shared_ptr<Channel>, std::less<>> channels;

  std::mutex metrics_mutex;
  std::list<std::function<void(MetricSheet&)>> metric_sources;
  std::unique_ptr<Server> metrics_port;
};

Runtime::Runtime(Settings settings) : Runtime(std::move(settings), nullptr) {}

Runtime::Runtime(Settings settings, std::shared_ptr<Registry> registry)
    : Runtime(std::move(settings), std::move(registry), {make_tcp_network(), nullptr}) {
  const Settings& own = state_->settings;
  if (own.metrics.listen.empty()) return;
  state_->metrics_port =
      std::make_unique<Server>(*this, ServerSettings{.listen = own.metrics.listen,
                                                     .interceptors = own.server.interceptors,
                                                     .drain_timeout = std::chrono::seconds(1)});
  if (const Status started = state_->metrics_port->start_without_services(); !started) {
    throw Exception(started.error());
  }
}

Runtime::Runtime(Settings settings, std::shared_ptr<Registry> registry, const Surroundings& surroundings)
    : state_(std::make_unique<State>(std::move(settings), std::move(registry), surroundings)) {}

Runtime::~Runtime() {
  if (loops().inherited()) {
    static_cast<void>(state_.release());  // The threads and the session are the parent's.
    return;
  }
  if (loops().local() != nullptr) {
    log().error("a runtime was destroyed on one of its own event loops, which cannot join itself");
    std::terminate();
  }
  state_->metrics_port.reset();
  state_->stop();
}

std::shared_ptr<Channel> Runtime::channel(std::string_view interface) {
  const std::scoped_lock lock(state_->channels_mutex);
  if (const auto found = state_->channels.find(interface); found != state_->channels.end()) {
    return found->second;
  }
  return state_->channels[std::string(interface)] = channel(interface, settings().client.routing);
}

std::shared_ptr<Channel> Runtime::channel(std::string_view interface, const Routing& routing) {
  if (const auto filter = TagFilter::parse(routing.filter); !filter) throw Exception(filter.error());
  return Channel::open(state_->hub, std::string(interface), state_->feed(interface), routing);
}

std::shared_ptr<Channel> Runtime::channel(std::string_view interface, std::string_view addresses) {
  return Channel::open(state_->hub, std::string(interface), feed_of_addresses(addresses),
                       for_addresses(settings().client.routing));
}

std::shared_ptr<Channel> Runtime::channel(std::string_view interface, const std::shared_ptr<Remote>& remote) {
  return Channel::open(state_->hub, std::string(interface), remote);
}

UntypedMethod Runtime::method(std::string_view path, std::string_view addresses) {
  const Method named(path);
  std::shared_ptr<Feed> feed;
  if (path.find('/') == std::string_view::npos || !is_word(named.name(), "_")) {
    feed = Feed::fixed(
        {}, invalid_argument(fmt::format("'{}' is not a method: write <interface>/<method>", path)));
  } else {
    feed = addresses.empty() ? state_->feed(named.interface()) : feed_of_addresses(addresses);
  }
  const Routing& routing = settings().client.routing;
  const auto channel = Channel::open(state_->hub, std::string(path), std::move(feed),
                                     addresses.empty() ? routing : for_addresses(routing));
  return {channel, Method(channel->name())};
}

Result<Listing> Runtime::lookup(std::string_view interface) {
  const auto feed = state_->feed(interface);
  if (const Snapshot cached = feed->latest()) return *cached;
  if (Status allowed = check_may_block("the first lookup of an interface"); !allowed) return allowed.error();
  const Duration wait = settings().zookeeper.wait;
  if (const Snapshot first = feed->await(wait)) return *first;
  return Error(Code::unavailable,
               fmt::format("registry unreachable: no list of {} {} after {}", interface, feed->source(),
                           format_duration(wait)),
               Execution::did_not_run, Cause::registry_unreachable);
}

Subscription Runtime::watch(std::string_view interface,
                            std::function<void(const Result<Listing>&)> listener) {
  return state_->listeners.subscribe(state_->feed(interface), std::move(listener));
}

void Runtime::spawn(asio::awaitable<void> task) {
  EventLoop& loop = loops().for_this_thread();
  loop.post([state = state_.get(), index = loop.index(),
             shared = std::make_shared<asio::awaitable<void>>(std::move(task))] {
    TaskGroup::Task& running = state->tasks[index].spawn(std::move(*shared));
    if (state->stopping) running.cancel();
  });
}

asio::any_io_executor Runtime::executor() const { return loops().for_this_thread().executor(); }
Subscription Runtime::add_metrics(std::function<void(MetricSheet&)> write) {
  const std::scoped_lock lock(state_->metrics_mutex);
  const auto entry = state_->metric_sources.insert(state_->metric_sources.end(), std::move(write));
  return {&*entry, [&state = *state_, entry](void* /*unused*/) {
            const std::scoped_lock removing(state.metrics_mutex);
            state.metric_sources.erase(entry);
          }};
}

std::string Runtime::metrics() const {
  MetricSheet sheet;
  if (settings().metrics.more) settings().metrics.more(sheet);
  state_->write_own_metrics(sheet);
  const std::scoped_lock lock(state_->metrics_mutex);
  for (const auto& write : state_->metric_sources) write(sheet);
  return sheet.text();
}

const Settings& Runtime::settings() const { return state_->settings; }
const Log& Runtime::log() const { return state_->log; }
ClientHub& Runtime::hub() const { return *state_->hub; }
LoopGroup& Runtime::loops() const { return *state_->loops; }
Registry& Runtime::registry() const { return *state_->registry; }

}  // namespace roost
