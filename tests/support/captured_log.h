#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "roost/base/log.h"

namespace roost::test {

// An application's own logger, whose lines a test can read. They go to standard output too.
class CapturedLog {
 public:
  CapturedLog();

  const std::shared_ptr<spdlog::logger>& logger() const { return logger_; }
  std::vector<std::string> lines_with(std::string_view text) const;
  bool has(std::string_view text) const { return !lines_with(text).empty(); }

 private:
  class Sink;
  std::shared_ptr<Sink> sink_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace roost::test
