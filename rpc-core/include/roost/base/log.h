#pragma once

#include <fmt/format.h>

#include <memory>
#include <utility>

namespace spdlog {
class logger;
}

namespace roost {

// Writes to an spdlog logger, one line for each message whatever its arguments hold. Thread-safe.
class Log {
 public:
  // Without a logger, writes to standard error.
  explicit Log(std::shared_ptr<spdlog::logger> logger = nullptr);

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

 private:
  enum class Level { debug, info, warn, error };

  void write(Level level, fmt::string_view format, fmt::format_args args) const;

  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace roost
