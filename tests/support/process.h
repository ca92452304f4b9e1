#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "support/scratch.h"

namespace roost::test {

// A child process whose output is kept. It is killed when this object goes, or if the test dies.
class Process {
 public:
  // `environment` holds "NAME=value" entries to add to the test's own, less its Roost settings.
  explicit Process(std::vector<std::string> command, std::vector<std::string> environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  void signal(int number) const;
  bool running();
  // The exit code, or 128 plus the signal that ended it.
  int wait();

  // Standard output and standard error together.
  std::string output() const { return files_.read("output"); }
  std::size_t count(std::string_view text) const;
  // Waits until the output holds `text` that often, and returns the word after its last occurrence.
  std::string await(std::string_view text, std::size_t times = 1) const;

 private:
  Scratch files_;
  std::string name_;
  pid_t id_ = 0;
  std::optional<int> exit_code_;
};

// The path of a program of this build.
std::string program(const std::string& name);

}  // namespace roost::test
