#include "roost/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <array>
#include <iomanip>
#include <mutex>
#include <sstream>

#include "base/log_limiter.h"
#include "base/text.h"

namespace roost {
namespace {

spdlog::level::level_enum severity_of(LogSettings::Level level) {
  static constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                      spdlog::level::err};
  return kLevels.at(static_cast<std::size_t>(level));
}

std::shared_ptr<spdlog::logger> logger_for_standard_error(const LogSettings& settings) {
  auto logger =
      std::make_shared<spdlog::logger>("roost", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
  logger->set_level(severity_of(settings.level));
  if (settings.format == LogSettings::Format::json) {
    logger->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})",
                        spdlog::pattern_time_type::utc);
  }
  return logger;
}

// The message has no control characters, so only quotes and backslashes need escapes.
std::string json_fields(const std::string& message, TraceId trace) {
  std::ostringstream fields;
  fields << R"("message":)" << std::quoted(message);
  if (trace) fields << R"(,"trace":)" << std::quoted(trace.to_string());
  return fields.str();
}

}  // namespace

struct Log::Outlet {
  explicit Outlet(const LogSettings& settings)
      : logger(settings.logger ? settings.logger : logger_for_standard_error(settings)),
        json(!settings.logger && settings.format == LogSettings::Format::json),
        limiter(settings.rate) {}

  const std::shared_ptr<spdlog::logger> logger;
  const bool json;
  std::mutex mutex;
  LogLimiter limiter;
};

Log::Log(const LogSettings& settings)
    : outlet_(std::make_shared<Outlet>(settings)), limited_(settings.rate != 0) {}

Log Log::traced(TraceId trace) const {
  Log copy = *this;
  copy.trace_ = trace;
  return copy;
}

Log Log::unlimited() const {
  Log copy = *this;
  copy.limited_ = false;
  return copy;
}

std::uint64_t Log::lines_dropped() const {
  const std::scoped_lock lock(outlet_->mutex);
  return outlet_->limiter.dropped();
}

void Log::write(Level level, fmt::string_view format, fmt::format_args args) const {
  if (!outlet_->logger->should_log(severity_of(level))) return;
  std::optional<std::uint64_t> dropped = 0;
  if (limited_) {
    const std::scoped_lock lock(outlet_->mutex);
    dropped = outlet_->limiter.admit(format.data(), Clock::now());
  }
  if (!dropped) return;

  std::string line = printable(fmt::vformat(format, args));
  if (*dropped != 0) line += fmt::format(" (after {} more like it that were dropped)", *dropped);
  if (outlet_->json) {
    line = json_fields(line, trace_);
  } else if (trace_) {
    line += fmt::format(" trace={}", trace_.to_string());
  }
  outlet_->logger->log(severity_of(level), spdlog::string_view_t(line));
}

}  // namespace roost
