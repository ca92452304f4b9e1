// The ledger as a process of its own, which says at its end how often its handlers ran.
#include <iostream>

#include "support/ledger.h"

int main(int argc, char** argv) {
  roost::Settings settings;
  std::string token;
  if (auto exit_code =
          roost::parse_command_line(argc, argv, "Serves lab.Ledger.", settings,
                                    {roost::Option::secret("token", token, "A bearer token to require")})) {
    return *exit_code;
  }
  if (!token.empty()) settings.server.interceptors = {roost::require_bearer_token({token})};
  roost::Runtime runtime(settings);
  roost::test::Ledger ledger;
  roost::Server server(runtime);
  server.add(ledger);
  const roost::Status drained = server.run({[] { std::cout << "started" << std::endl; }, nullptr});
  std::cout << "handler runs: " << ledger.runs << std::endl;
  return drained ? 0 : 1;
}
