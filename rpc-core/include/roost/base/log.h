#pragma once

#include <fmt/format.h>

#include <memory>

#include "roost/base/trace.h"

namespace spdlog {
class logger;
}

namespace roost {

struct LogSettings {
  enum class Level { debug, info, warn, error };
  enum class Format { text, json };

  // The application's own, which then has its own level and format. If null, Roost logs to standard error.
  std::shared_ptr<spdlog::logger> logger{};
  Level level = Level::info;
  Format format = Format::text;
  // Lines a second of any one kind, after a burst of ten times that. 0 is no limit.
  std::size_t rate = 10;
};

// Writes to an spdlog logger, one line for each message whatever its arguments hold. Lines are of one kind if
// they have one format string. Thread-safe; copies share their limits.
class Log {
 public:
  explicit Log(const LogSettings& settings = {});

  template <class... Args>
  void debug(fmt::format_string<Args...> format, Args&&... args) const {
    write(Level::debug, format, fmt::make_format_args(args...));
  }
  template <class... Args>
  void info(fmt::format_string<Args...> format, Args&&... args) const {
    write(Level::info, format, fmt::make_format_args(args...));
  }
  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) const {
    write(Level::warn, format, fmt::make_format_args(args...));
  }
  template <class... Args>
  void error(fmt::format_string<Args...> format, Args&&... args) const {
    write(Level::error, format, fmt::make_format_args(args...));
  }

  // A copy whose lines name the trace.
  Log traced(TraceId trace) const;
  // A copy that drops no line.
  Log unlimited() const;
  std::uint64_t lines_dropped() const;

 private:
  using Level = LogSettings::Level;
  struct Outlet;

  void write(Level level, fmt::string_view format, fmt::format_args args) const;

  std::shared_ptr<Outlet> outlet_;
  TraceId trace_;
  bool limited_ = true;
};

}  // namespace roost
