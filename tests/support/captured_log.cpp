#include "support/captured_log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace roost::test {

class CapturedLog::Sink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  std::vector<std::string> lines() {
    const std::scoped_lock lock(mutex_);
    return lines_;
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    lines_.emplace_back(message.payload.data(), message.payload.size());
  }
  void flush_() override {}

  std::vector<std::string> lines_;
};

// The deleter keeps the sink, so that its last release is not inside libspdlog, where ThreadSanitizer is
// blind.
CapturedLog::CapturedLog()
    : sink_(std::make_shared<Sink>()),
      logger_(new spdlog::logger("test", {sink_, std::make_shared<spdlog::sinks::stdout_sink_mt>()}),
              [kept = sink_](const spdlog::logger* logger) { delete logger; }) {}

std::vector<std::string> CapturedLog::lines_with(std::string_view text) const {
  std::vector<std::string> lines = sink_->lines();
  std::erase_if(lines, [text](const std::string& line) { return line.find(text) == std::string::npos; });
  return lines;
}

}  // namespace roost::test
