#include "roost/testing/cluster.h"

#include "discovery/memory_registry.h"
#include "io/countdown.h"
#include "roost/call/interceptor.h"
#include "testing/memory_network.h"

namespace roost::test {
namespace {

constexpr std::uint16_t kPort = 7000;

// For the loop's thread, but for the count.
class Gatekeeper final : public ServerInterceptor {
 public:
  asio::awaitable<Status> before(Context& /*context*/) override {
    ++calls;
    co_return refusal ? Status(*refusal) : Status();
  }

  std::atomic<std::size_t> calls = 0;
  std::optional<Error> refusal;
};

// What the nodes of a cluster share.
struct Stage {
  Runtime& runtime;
  EventLoop& loop;
  MemoryNetwork& network;
  MemoryRegistry& registry;

  // Returns when all that follows from it at once has happened.
  void act(const std::function<void()>& change) const {
    loop.run_and_wait(change);
    loop.run_and_wait([] {});
  }
};

class MemoryNode final : public Cluster::Node {
 public:
  MemoryNode(const Stage& stage, Endpoint endpoint, std::unique_ptr<Service> service, ServerSettings settings)
      : stage_(stage),
        endpoint_(std::move(endpoint)),
        service_(std::move(service)),
        settings_(std::move(settings)) {
    settings_.listen = address_;
    settings_.advertise.clear();
    settings_.interceptors.push_back(gatekeeper_);
    start();
  }
  MemoryNode(const MemoryNode&) = delete;
  MemoryNode& operator=(const MemoryNode&) = delete;
  ~MemoryNode() override { shut_down(); }

  const std::string& address() const override { return address_; }
  std::size_t calls() const override { return gatekeeper_->calls; }

  void drop_next_reply() override {
    stage_.act([this] { host().drops_next_reply = true; });
  }
  void fail_with(std::optional<Error> error) override {
    stage_.act([&] { gatekeeper_->refusal = error; });
  }
  void delay(Duration latency) override {
    stage_.act([&] { host().latency = latency; });
  }
  void freeze() override {
    stage_.act([this] { host().frozen = true; });
  }
  void thaw() override {
    stage_.act([this] { MemoryNetwork::thaw(host()); });
  }

  void kill() override {
    stage_.act([this] {
      if (std::exchange(killed_, true)) return;
      cut_off();
      registering_.cancel();
      expiry_.start(stage_.loop.timers(), stage_.loop.now() + session_timeout());
    });
  }

  Status stop() override {
    Status drained = server_->stop();
    stage_.act([] {});
    return drained;
  }

  void restart() override {
    if (!killed_) static_cast<void>(stop());
    shut_down();
    start();
  }

  void expire_session() {
    stage_.registry.lose(endpoint_);
    if (killed_) return;
    const auto wait =
        std::chrono::duration_cast<Duration>(session_timeout() * as_fraction(stage_.loop.random()()));
    registering_.start(stage_.loop.timers(), stage_.loop.now() + wait);
  }

 private:
  Service& any_service() const override { return *service_; }
  MemoryNetwork::Host& host() const { return stage_.network.host(endpoint_); }
  Duration session_timeout() const { return stage_.runtime.settings().zookeeper.session_timeout; }

  void cut_off() {
    host().accept = nullptr;
    MemoryNetwork::break_connections(host());
    MemoryNetwork::thaw(host());
  }

  void start() {
    killed_ = false;
    server_.emplace(stage_.runtime, settings_).add(*service_);
    if (const Status started = server_->start(); !started) throw Exception(started.error());
    stage_.act([] {});
  }

  void shut_down() {
    stage_.act([this] {
      cut_off();
      expiry_.cancel();
      registering_.cancel();
    });
    server_.reset();
  }

  const Stage& stage_;
  const Endpoint endpoint_;
  const std::string address_ = endpoint_.to_string();
  const std::unique_ptr<Service> service_;
  ServerSettings settings_;
  const std::shared_ptr<Gatekeeper> gatekeeper_ = std::make_shared<Gatekeeper>();
  std::optional<Server> server_;
  bool killed_ = false;
  Timer expiry_{[this] { stage_.registry.lose(endpoint_); }};
  Timer registering_{[this] { stage_.registry.restore(endpoint_); }};
};

Settings for_a_cluster(Settings settings) {
  settings.threads = 1;
  settings.registry.clear();
  settings.tls = {};
  settings.metrics.listen.clear();
  return settings;
}

}  // namespace

class Cluster::State final : public Cluster::Registry {
 public:
  State(Settings settings, std::uint64_t seed)
      : registry(std::make_shared<MemoryRegistry>([this] { return clock->now(); },
                                                  settings.zookeeper.keep_vanished)),
        runtime(for_a_cluster(std::move(settings)), registry, Runtime::Surroundings{network, clock, seed}) {}

  void expire_sessions() override {
    stage.act([this] {
      for (const auto& node : nodes) node->expire_session();
    });
  }

  const std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  const std::shared_ptr<MemoryNetwork> network = std::make_shared<MemoryNetwork>();
  const std::shared_ptr<MemoryRegistry> registry;
  Runtime runtime;
  const Stage stage{runtime, runtime.loops()[0], *network, *registry};
  std::vector<std::unique_ptr<MemoryNode>> nodes;
};

Cluster::Cluster(Settings settings, std::uint64_t seed)
    : state_(std::make_unique<State>(std::move(settings), seed)) {}

Cluster::~Cluster() = default;

Cluster::Node& Cluster::add(std::unique_ptr<Service> service, ServerSettings settings) {
  Endpoint endpoint(fmt::format("node-{}.test", state_->nodes.size()), kPort);
  return *state_->nodes.emplace_back(std::make_unique<MemoryNode>(state_->stage, std::move(endpoint),
                                                                  std::move(service), std::move(settings)));
}

Cluster::Node& Cluster::node(std::size_t index) const { return *state_->nodes.at(index); }
Runtime& Cluster::runtime() const { return state_->runtime; }
Cluster::Registry& Cluster::registry() const { return *state_; }
TimePoint Cluster::now() const { return state_->clock->now(); }

void Cluster::drop_next_reply() {
  state_->stage.act([this] { state_->network->drop_next_reply(); });
}

void Cluster::advance(Duration time) {
  EventLoop& loop = state_->stage.loop;
  const Countdown arrived;
  Timer alarm([&loop, arrived] {
    loop.count_waiting(-1);
    arrived.arrive();
  });
  loop.post([&] {
    alarm.start(loop.timers(), loop.now() + clamp_wait(time));
    loop.count_waiting(1);
  });
  arrived.wait();
  loop.run_and_wait([] {});
}

}  // namespace roost::test
