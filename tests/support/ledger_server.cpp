// The ledger as a process of its own, which says at its end how often its handlers ran.
#include <fstream>
#include <iostream>
#include <mutex>

#include "support/ledger.h"

int main(int argc, char** argv) {
  roost::Settings settings;
  std::string token;
  std::string record;
  if (auto exit_code = roost::parse_command_line(
          argc, argv, "Serves lab.Ledger.", settings,
          {roost::Option::secret("token", token, "A bearer token to require"),
           roost::Option::text("record", record,
                               "A file that gets each request's text as its handler starts")})) {
    return *exit_code;
  }
  if (!token.empty()) settings.server.interceptors = {roost::require_bearer_token({token})};
  roost::Runtime runtime(settings);
  roost::test::Ledger ledger;
  std::ofstream runs(record, std::ios::app);
  std::mutex mutex;
  ledger.on_run = [&](const lab::Note& request) {
    const std::scoped_lock lock(mutex);
    runs << request.text() << std::endl;
  };
  roost::Server server(runtime);
  server.add(ledger);
  const roost::Status drained = server.run({[] { std::cout << "started" << std::endl; }, nullptr});
  std::cout << "handler runs: " << ledger.runs << std::endl;
  return drained ? 0 : 1;
}
