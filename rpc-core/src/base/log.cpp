#include "roost/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <array>

#include "base/text.h"

namespace roost {

Log::Log(std::shared_ptr<spdlog::logger> logger) : logger_(std::move(logger)) {
  if (logger_) return;
  logger_ =
      std::make_shared<spdlog::logger>("roost", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
}

void Log::write(Level level, fmt::string_view format, fmt::format_args args) const {
  static constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                      spdlog::level::err};
  const auto severity = kLevels.at(static_cast<std::size_t>(level));
  if (!logger_->should_log(severity)) return;
  const std::string line = printable(fmt::vformat(format, args));
  logger_->log(severity, spdlog::string_view_t(line));
}

}  // namespace roost
