#include "orders.h"
#include "roost/roost.h"

int main(int argc, char** argv) {
  roost::Settings settings;
  if (auto exit_code = roost::parse_command_line(argc, argv, "Takes orders.", settings)) return *exit_code;

  roost::Runtime runtime(settings);
  Orders orders;
  roost::Server server(runtime);
  server.add(orders);
  return server.run() ? 0 : 1;  // Listens, registers and sends heartbeats; drains on SIGTERM.
}
