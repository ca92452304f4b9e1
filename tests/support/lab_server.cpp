// The lab as a process of its own. SIGUSR1 releases its blocked handlers.
#include <csignal>

#include "support/lab.h"

namespace {

std::atomic<bool>* released = nullptr;

}  // namespace

int main(int argc, char** argv) {
  roost::Settings settings;
  if (auto exit_code = roost::parse_command_line(argc, argv, "Serves lab.Lab.", settings)) return *exit_code;
  roost::Runtime runtime(settings);
  roost::test::LabBench bench(runtime);
  released = &bench.released;
  std::signal(SIGUSR1, [](int /*signal*/) { *released = true; });
  roost::Server server(runtime);
  server.add(bench);
  return server.run() ? 0 : 1;
}
