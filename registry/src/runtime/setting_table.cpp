#include "runtime/setting_table.h"

#include "runtime/registry_url.h"

namespace roost {
namespace {

using namespace std::chrono_literals;

template <class Value>
Status status_of(const Result<Value>& result) {
  return result ? Status() : result.error();
}

Status check_registry(std::string_view text) { return status_of(parse_registry_url(text)); }
Status check_listen(std::string_view text) { return status_of(Endpoint::parse(text)); }
Status check_advertise(std::string_view text) {
  return text.empty() ? Status() : status_of(Endpoint::parse(text, 0));
}

}  // namespace

std::vector<Option> setting_table(Settings& settings) {
  ServerSettings& server = settings.server;
  ClientSettings& client = settings.client;
  ConnectionSettings& connection = settings.connection;
  ZooKeeperSettings& zookeeper = settings.zookeeper;
  constexpr std::size_t kGibibyte = std::size_t{1} << 30;
  return {
      Option::text("registry", settings.registry,
                   "zk://host:port[,host:port][/chroot], or static://host:port[,host:port]", check_registry),
      Option::text("listen", server.listen, "The host:port that a server listens on; port 0 takes a free one",
                   check_listen),
      Option::text("advertise", server.advertise, "The host or host:port that callers dial", check_advertise),
      Option::text("advertise-from", server.advertise_from,
                   "With a wildcard listen address, the interface or subnet to advertise"),
      Option::number("threads", settings.threads, "Event loops; 0 is one a core", 0, 1024),
      Option::duration("poll-window", settings.poll_window,
                       "How long a busy loop polls before it sleeps; 0s never polls", 0s, 10ms),

      Option::number("backlog", server.backlog, "Connections that may wait to be accepted", 1),
      Option::number("workers", server.workers,
                     "Threads for plain handlers; 0 is four a core, and at least 16", 0, 100'000),
      Option::number("worker-queue", server.worker_queue, "Calls that may wait for a worker"),
      Option::duration("drain-timeout", server.drain_timeout,
                       "How long a stopping server waits for calls in flight"),

      Option::duration("call-timeout", client.call_timeout, "The timeout of a call that sets none", 1us),
      Option::number("retries", client.retries,
                     "Other providers to ask after one refuses a call without running it", 0, 15),
      Option::number("connections-per-provider", client.connections_per_provider,
                     "Connections that each loop opens to a provider", 1, 100'000),
      Option::duration("redial-first", client.redial_first, "The first wait before dialling again", 1ms),
      Option::duration("redial-longest", client.redial_longest, "The longest wait before dialling again",
                       1ms),
      Option::duration("unused-timeout", client.unused_timeout,
                       "How long a connection stays open without a call", 10ms),

      Option::duration("connect-timeout", connection.connect_timeout,
                       "For resolving, connecting and the handshake", 1ms),
      Option::duration("ping-after", connection.ping_after, "The silence after which a peer is pinged", 1ms),
      Option::duration("ping-timeout", connection.ping_timeout, "How long a pinged peer has to answer", 1ms),
      Option::number("max-message-size", connection.max_message_size,
                     "The largest request or reply, in bytes", 1024, kGibibyte),
      Option::number("max-unsent-bytes", connection.max_unsent_bytes,
                     "The unsent replies at which a connection stops being read", 1024, 16 * kGibibyte),

      Option::duration("session-timeout", zookeeper.session_timeout,
                       "The ZooKeeper session timeout to ask for", 100ms, 1h),
      Option::duration("registry-wait", zookeeper.wait,
                       "How long starting, stopping and a first lookup wait for ZooKeeper", 1ms),
      Option::duration("registry-retry-first", zookeeper.retry_first,
                       "The first wait before repeating a ZooKeeper operation", 1ms),
      Option::duration("registry-retry-longest", zookeeper.retry_longest,
                       "The longest wait before repeating one", 1ms),
  };
}

Status validate(const Settings& settings) {
  Settings copy = settings;
  for (const Option& option : setting_table(copy)) {
    if (Status valid = option.check(); !valid) {
      return invalid_argument(fmt::format("{}: {}", option.name, valid.error().message()));
    }
  }
  if (settings.client.redial_first > settings.client.redial_longest) {
    return invalid_argument("redial-first is longer than redial-longest");
  }
  if (settings.zookeeper.retry_first > settings.zookeeper.retry_longest) {
    return invalid_argument("registry-retry-first is longer than registry-retry-longest");
  }
  return {};
}

}  // namespace roost
