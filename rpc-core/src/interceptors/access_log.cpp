#include "roost/interceptors/access_log.h"

#include "io/event_loop.h"

namespace roost {
namespace {

std::string summary(const Status& outcome, TimePoint start) {
  const std::string elapsed = format_duration(EventLoop::current()->now() - start);
  if (outcome) return "OK in " + elapsed;
  return fmt::format("{} in {}: {}", to_string(outcome.error().code()), elapsed, outcome.error().message());
}

class AccessLog final : public ServerInterceptor, public ClientInterceptor {
 public:
  explicit AccessLog(std::shared_ptr<spdlog::logger> logger) {
    if (logger) own_.emplace(LogSettings{std::move(logger)});
  }

  void after(Context& context, const Status& outcome) override {
    log(context.span().trace)
        .info("served {} to {}: {}", context.method().path(), context.remote()->address(),
              summary(outcome, context.arrival()));
  }

  void refused(std::string_view method, const Remote& remote, const Error& error) override {
    log(error.trace())
        .info("refused {} to {}: {}: {}", method, remote.address(), to_string(error.code()), error.message());
  }

  void after(const ClientContext& context, const Status& outcome) override {
    log(context.span.trace).info("called {}: {}", context.method.path(), summary(outcome, context.started));
  }

 private:
  Log log(TraceId trace) const {
    return (own_ ? *own_ : EventLoop::current()->log()).unlimited().traced(trace);
  }

  std::optional<Log> own_;
};

}  // namespace

std::shared_ptr<ServerInterceptor> server_access_log(std::shared_ptr<spdlog::logger> logger) {
  return std::make_shared<AccessLog>(std::move(logger));
}

std::shared_ptr<ClientInterceptor> client_access_log(std::shared_ptr<spdlog::logger> logger) {
  return std::make_shared<AccessLog>(std::move(logger));
}

}  // namespace roost
