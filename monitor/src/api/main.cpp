#include <sys/resource.h>

#include "api/service.h"
#include "directory/zookeeper_registry.h"
#include "roost/roost.h"
#include "runtime/registry_url.h"

namespace roost::monitor {
namespace {

// Each server has a connection.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

int run(int argc, char** argv) {
  using namespace std::chrono_literals;
  if (argc == 2 && std::string_view(argv[1]) == "--version") {
    fmt::print("roost-monitor " ROOST_VERSION "\n");
    return 0;
  }
  Settings settings;
  Rules rules;
  if (const auto exit_code = parse_command_line(
          argc, argv, "Receives heartbeats from Roost servers, evicts the unstable, and lets them back in.",
          settings,
          {Option::duration("idle", rules.idle, "Each stretch this long without a heartbeat is an idle event",
                            10ms),
           Option::number("idle-events", rules.idle_events, "This many within the window evict a server", 1,
                          1000),
           Option::duration("window", rules.window, "How long an idle event counts", 10ms),
           Option::duration("readmit-after", rules.readmit_after,
                            "The clean spell before a server's first return", 1ms),
           Option::boolean("dry-run", rules.dry_run, "Record verdicts, and remove nothing")})) {
    return *exit_code;
  }
  const RegistryUrl url = *parse_registry_url(settings.registry);
  const auto* location = std::get_if<zk::Location>(&url);
  const Status usable =
      location != nullptr ? rules.check() : invalid_argument("the monitor needs --registry zk://host:port");
  if (!usable) {
    fmt::print(stderr, "{}\n", usable.error().message());
    return 2;
  }

  raise_descriptor_limit();
  Service service(rules);
  service.attach_to(settings);
  const auto registry = std::make_shared<ZooKeeperRegistry>(*location, settings.zookeeper, Log(settings.log));
  Runtime runtime(settings, registry);

  Server server(runtime);
  server.add(service);
  // A stopping monitor refuses heartbeats, so it must not judge the silence that follows.
  const Status served = server.run({.started = [&] { service.start(registry->session(), server.address()); },
                                    .stopping = [&] { service.stop(); }});
  return served ? 0 : 1;
}

}  // namespace
}  // namespace roost::monitor

int main(int argc, char** argv) { return roost::monitor::run(argc, argv); }
