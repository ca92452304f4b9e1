#include "runtime/setting_table.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "discovery/tags.h"
#include "runtime/protocols.h"
#include "runtime/registry_url.h"
#include "tls/credentials.h"
#include "zk/access.h"

namespace roost {
namespace {

using namespace std::chrono_literals;

template <class Value>
Status status_of(const Result<Value>& result) {
  return result ? Status() : result.error();
}

Status check_registry(std::string_view text) { return status_of(parse_registry_url(text)); }
Status check_listen(std::string_view text) { return status_of(parse_listen_address(text)); }

Status check_listen_if_set(std::string_view text) { return text.empty() ? Status() : check_listen(text); }
Status check_server_names(std::string_view text) { return status_of(tls::ServerNames::parse(text)); }
Status check_tags(std::string_view text) { return status_of(parse_tags(text)); }
Status check_filter(std::string_view text) { return status_of(TagFilter::parse(text)); }
Status check_zone(std::string_view text) {
  constexpr std::size_t kLongestZone = 255;
  if (text.size() > kLongestZone) return invalid_argument(fmt::format("it is over {} bytes", kLongestZone));
  return text.empty() || is_word(text, "._-")
             ? Status()
             : invalid_argument(fmt::format("'{}' is not made of letters, digits and ._-", text));
}
Status check_advertise(std::string_view text) {
  return text.empty() ? Status() : status_of(Endpoint::parse(text, 0));
}
// A path is quoted in errors, so a key that was pasted in its place, plain or in base64, must stop here.
Status check_pem_path(std::string_view text) {
  constexpr std::size_t kShortestKey = 43;
  const bool may_be_key = text.find("-----") != std::string_view::npos ||
                          (text.size() >= kShortestKey && is_word(text, "+/= \r\n"));
  std::error_code error;
  if (!may_be_key || std::filesystem::exists(text, error)) return {};
  return invalid_argument("it must be a file's path, and there is no such file");
}

}  // namespace

Result<Endpoint> parse_listen_address(std::string_view text) {
  if (parse_integer<std::uint64_t>(trim(text))) {
    return invalid_argument(fmt::format(
        "'{0}' is not an address: write 127.0.0.1:{0}, or 0.0.0.0:{0} for other hosts too", trim(text)));
  }
  return Endpoint::parse(text, 0);
}

std::vector<Option> setting_table(Settings& settings) {
  ServerSettings& server = settings.server;
  ClientSettings& client = settings.client;
  ConnectionSettings& connection = settings.connection;
  TlsSettings& tls = settings.tls;
  ZooKeeperSettings& zookeeper = settings.zookeeper;
  constexpr std::size_t kGibibyte = std::size_t{1} << 30;
  return {
      Option::text("registry", settings.registry,
                   "zk://host:port[,host:port][/chroot], or static://host:port[,host:port]", check_registry),
      Option::text("listen", server.listen, "The host:port that a server listens on; port 0 takes a free one",
                   check_listen),
      Option::text("probe-listen", server.probe_listen,
                   "A host:port without TLS, for /livez and /readyz alone", check_listen_if_set),
      Option::text("advertise", server.advertise, "The host or host:port that callers dial", check_advertise),
      Option::text("advertise-from", server.advertise_from,
                   "With a wildcard listen address, the interface or subnet to advertise"),
      Option::text("zone", settings.zone,
                   "Where this process runs; its clients prefer providers in the same zone", check_zone),
      Option::number("weight", server.weight, "A server's share of calls, relative to its peers'", 0,
                     1'000'000),
      Option::text("tags", server.tags, "A server's tags, as in version=2.1,track=canary", check_tags),
      Option::number("threads", settings.threads, "Event loops; 0 is one a core", 0, 1024),
      Option::duration("poll-window", settings.poll_window,
                       "How long a busy loop polls before it sleeps; 0s never polls", 0s, 10ms),

      Option::number("backlog", server.backlog, "Connections that may wait to be accepted", 1),
      Option::number("workers", server.workers,
                     "Threads for plain handlers; 0 is four a core, and at least 16", 0, 100'000),
      Option::number("worker-queue", server.worker_queue, "Calls that may wait for a worker"),
      Option::number("stream-workers", server.stream_workers, "Threads for the plain handlers of streams", 1,
                     100'000),
      Option::number("max-concurrent-calls", server.max_concurrent_calls,
                     "Calls that a server works on at once", 1),
      Option::number("max-held-bytes", server.max_held_bytes,
                     "What a server holds of requests and unread replies", 1024, 1024 * kGibibyte),
      Option::duration("drain-timeout", server.drain_timeout,
                       "How long a stopping server waits for calls in flight"),

      Option::choice("protocol", client.protocol,
                     "What a client speaks where it has the choice: roost or grpc", {"roost", "grpc"}),
      Option::duration("call-timeout", client.call_timeout, "The timeout of a call that sets none", 1us),
      Option::choice("balancer", client.routing.balancer,
                     "best-of-two, random, round-robin or consistent-hash",
                     {"best-of-two", "random", "round-robin", "consistent-hash"}),
      Option::text("filter", client.routing.filter,
                   "Call only providers with these tags, as in version=2.*,track!=canary", check_filter),
      Option::duration("warm-up", client.routing.warm_up,
                       "How long a new server takes to get its whole share"),
      Option::boolean("prefer-zone", client.routing.prefer_zone,
                      "Keep calls in this process's zone while that has room"),
      Option::number("avoid-after", client.avoidance.after_faults,
                     "Faults in a row after which a provider is avoided; 0 avoids nobody"),
      Option::number("avoid-slower-by", client.avoidance.slower_by,
                     "Avoid one that is this many times slower than its peers; 0 is never", 0, 1000),
      Option::duration("avoid-first", client.avoidance.first, "How long it is avoided at first", 1ms),
      Option::duration("avoid-longest", client.avoidance.longest, "How long it is avoided at most", 1ms),
      Option::number("retries", client.retries,
                     "Other providers to ask after a refusal, or the loss of an idempotent call", 0, 15),
      Option::number("retry-budget", client.retry_budget_percent,
                     "Such retries as a percentage of calls, on top of 10 a second", 0, 1500),
      Option::number("max-calls-in-flight", client.max_calls_in_flight,
                     "Calls in flight, for each client on each loop", 1),
      Option::number("max-bytes-in-flight", client.max_bytes_in_flight, "The bytes of their requests", 1,
                     1024 * kGibibyte),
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
                     "The largest message, and the largest attachment, in bytes", 1024, kGibibyte / 2),
      Option::number("max-unsent-bytes", connection.max_unsent_bytes,
                     "The unsent replies at which a connection stops being read", 1024, 16 * kGibibyte),
      Option::boolean("gzip", connection.gzip, "Compress the messages that this side sends"),
      Option::duration("linger", connection.linger, "How long a client gathers calls before it writes them",
                       0s, 10s),
      Option::number("linger-bytes", connection.linger_bytes, "The bytes at which it stops gathering", 1,
                     kGibibyte),
      Option::number("max-streams", connection.max_streams, "Calls at once on one HTTP/2 connection", 1,
                     1'000'000),
      Option::duration("http-idle-timeout", connection.http_idle_timeout,
                       "How long an HTTP/1.1 connection stays open without a request", 1ms),
      Option::duration("read-idle", connection.read_idle,
                       "The listener is told of this long without a read; 0s is never"),
      Option::duration("write-idle", connection.write_idle, "The same, without a write"),
      Option::duration("all-idle", connection.all_idle, "The same, without either"),
      Option::boolean("no-delay", connection.socket.no_delay, "TCP_NODELAY"),
      Option::boolean("reuse-address", connection.socket.reuse_address, "SO_REUSEADDR"),
      Option::boolean("keep-alive", connection.socket.keep_alive, "SO_KEEPALIVE"),
      Option::number("send-buffer", connection.socket.send_buffer, "SO_SNDBUF; 0 leaves it to the kernel", 0,
                     kGibibyte),
      Option::number("receive-buffer", connection.socket.receive_buffer,
                     "SO_RCVBUF; 0 leaves it to the kernel", 0, kGibibyte),

      Option::choice("tls", tls.mode, "off, permissive or required; auto is required once any of it is set",
                     {"auto", "off", "permissive", "required"}),
      Option::text("tls-certificate", tls.certificate,
                   "A PEM file of this process's certificate and its chain", check_pem_path),
      Option::text("tls-key", tls.key, "A PEM file of its private key", check_pem_path),
      Option::text("tls-ca", tls.ca, "A PEM file of the certificates that peers must chain to",
                   check_pem_path),
      Option::text("tls-server-name", tls.server_name,
                   "The name in servers' certificates: [interface=]name,...; by default, the interface's",
                   check_server_names),
      Option::choice("tls-client-certificates", tls.client_certificates,
                     "ignored, optional or required; auto is required if tls-ca is set",
                     {"auto", "ignored", "optional", "required"}),
      Option::boolean("plain-callers", server.plain_callers,
                      "A server takes callers without TLS, while its own calls still need it"),
      Option::duration("tls-reload-every", tls.reload_every,
                       "How often those files are looked at for changes", 1ms),
      Option::duration("session-timeout", zookeeper.session_timeout,
                       "The ZooKeeper session timeout to ask for", 100ms, 1h),
      Option::secret("registry-credentials", zookeeper.credentials,
                     "user:password for ZooKeeper; best set in a file or the environment"),
      Option::secret("registry-writers", zookeeper.writers,
                     "Others who may write to the nodes that this process creates: user:digest,..."),
      Option::text("state-dir", zookeeper.state_directory,
                   "Where to keep snapshots, for starting while ZooKeeper is away"),
      Option::duration("keep-vanished", zookeeper.keep_vanished,
                       "How long providers that vanish together are still called; 0s is not at all"),
      Option::duration("registry-wait", zookeeper.wait,
                       "How long starting, stopping and a first lookup wait for ZooKeeper", 1ms),
      Option::duration("registry-retry-first", zookeeper.retry_first,
                       "The first wait before repeating a ZooKeeper operation", 1ms),
      Option::duration("registry-retry-longest", zookeeper.retry_longest,
                       "The longest wait before repeating one", 1ms),
      Option::choice("log-level", settings.log.level, "debug, info, warn or error",
                     {"debug", "info", "warn", "error"}),
      Option::choice("log-format", settings.log.format, "text or json", {"text", "json"}),
      Option::number("log-rate", settings.log.rate, "Log lines a second of any one kind; 0 is no limit"),
      Option::boolean("metrics", settings.metrics.enabled, "Count calls, and serve /metrics"),
      Option::text("metrics-listen", settings.metrics.listen,
                   "A host:port for /metrics, in a process that has no server", check_listen_if_set),
  };
}

Status validate(const Settings& settings) {
  Settings copy = settings;
  for (const Option& option : setting_table(copy)) {
    if (Status valid = option.check(); !valid) {
      return invalid_argument(fmt::format("{}: {}", option.name, valid.error().message()));
    }
  }
  const auto has_null = [](const auto& interceptors) {
    return std::count(interceptors.begin(), interceptors.end(), nullptr) != 0;
  };
  if (has_null(settings.client.interceptors) || has_null(settings.server.interceptors)) {
    return invalid_argument("an interceptor is null");
  }
  if (settings.client.redial_first > settings.client.redial_longest) {
    return invalid_argument("redial-first is longer than redial-longest");
  }
  if (settings.zookeeper.retry_first > settings.zookeeper.retry_longest) {
    return invalid_argument("registry-retry-first is longer than registry-retry-longest");
  }
  if (settings.client.avoidance.first > settings.client.avoidance.longest) {
    return invalid_argument("avoid-first is longer than avoid-longest");
  }
  if (!settings.metrics.enabled && !settings.metrics.listen.empty()) {
    return invalid_argument("metrics-listen is set, and metrics is false");
  }

  if (Status valid = check_zone(settings.server.zone); !valid) return valid;
  if (const auto access = zk::Access::parse(settings.zookeeper.credentials, settings.zookeeper.writers);
      !access) {
    return access.error();
  }
  const std::vector<std::string> built = served_protocols();
  if (settings.client.protocol == ClientSettings::Protocol::grpc &&
      std::count(built.begin(), built.end(), kGrpcProtocol) == 0) {
    return invalid_argument("protocol: this program was built without gRPC");
  }
  return tls::check_settings(settings.tls);
}

}  // namespace roost
