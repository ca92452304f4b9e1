#include "roost/interceptors/access_log.h"

namespace roost {
namespace {

std::string summary(const Status& outcome, TimePoint start) {
  const std::string elapsed = format_duration(Clock::now() - start);
  if (outcome) return "OK in " + elapsed;
  return fmt::format("{} in {}: {}", to_string(outcome.error().code()), elapsed, outcome.error().message());
}

class ServerAccessLog final : public ServerInterceptor {
 public:
  explicit ServerAccessLog(Log log) : log_(std::move(log)) {}

  void after(Context& context, const Status& outcome) override {
    log_.info("served {} to {}: {}", context.method().path(), context.remote()->address(),
              summary(outcome, context.arrival()));
  }

  void refused(std::string_view method, const Remote& remote, const Error& error) override {
    log_.info("refused {} to {}: {}", method, remote.address(), error);
  }

 private:
  Log log_;
};

class ClientAccessLog final : public ClientInterceptor {
 public:
  explicit ClientAccessLog(Log log) : log_(std::move(log)) {}

  void after(const ClientContext& context, const Status& outcome) override {
    log_.info("called {}: {}", context.method.path(), summary(outcome, context.started));
  }

 private:
  Log log_;
};

}  // namespace

std::shared_ptr<ServerInterceptor> server_access_log(std::shared_ptr<spdlog::logger> logger) {
  return std::make_shared<ServerAccessLog>(Log(std::move(logger)));
}

std::shared_ptr<ClientInterceptor> client_access_log(std::shared_ptr<spdlog::logger> logger) {
  return std::make_shared<ClientAccessLog>(Log(std::move(logger)));
}

}  // namespace roost
