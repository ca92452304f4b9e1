#include "admin/schemas.h"
#include "admin/standard_services.h"
#include "io/event_loop.h"
#include "roost/server/untyped_service.h"

namespace roost::admin {
namespace {

constexpr const char* kInterface = "grpc.health.v1.Health";

class Health final : public UntypedService {
 public:
  Health(const ServiceTable& services, std::stop_token stopping)
      : UntypedService(standard_service(kInterface)), services_(services), stopping_(std::move(stopping)) {}

 private:
  Reply<std::string> on_call(Context& context, const std::string& request) override {
    if (context.method().name() != "Check") {
      co_return unimplemented(fmt::format("{} is not implemented", context.method().path()));
    }
    const Result<bool> known = knows(request);
    if (!known) co_return known.error();
    if (!*known) co_return not_found("this server has no such service");
    co_return status(stopping_.stop_requested() ? "NOT_SERVING" : "SERVING");
  }

  // Watch. A server's health changes only once, when it starts to stop.
  asio::awaitable<Status> on_stream(Context& /*context*/, Reader<std::string> requests,
                                    Writer<std::string> replies) override {
    std::optional<std::string> request = co_await requests.read();
    const Result<bool> known = knows(std::exchange(request, std::nullopt).value_or(""));
    if (!known) co_return known.error();
    request = co_await requests.read();
    if (request) co_return detail::second_request();
    Status sent;
    if (!*known || !stopping_.stop_requested()) {
      sent = co_await replies.write(status(*known ? "SERVING" : "SERVICE_UNKNOWN"));
    }
    if (sent) co_await sleep_until_stopped(stopping_);
    if (sent && *known) sent = co_await replies.write(status("NOT_SERVING"));
    co_return unavailable("the server is shutting down");
  }

  // The empty name stands for the whole server.
  Result<bool> knows(const std::string& request) const {
    const Fields fields(*check_.input_type());
    if (!fields.parse(request)) return invalid_argument("the request is not a valid HealthCheckRequest");
    return fields.text("service").empty() || services_.schemas().contains(fields.text("service"));
  }

  std::string status(const char* name) const {
    const Fields reply(*check_.output_type());
    reply.set_enum("status", name);
    return reply.serialize();
  }

  const google::protobuf::MethodDescriptor& check_ = *standard_service(kInterface).FindMethodByName("Check");
  const ServiceTable& services_;
  std::stop_token stopping_;
};

}  // namespace

std::unique_ptr<Service> make_health(const ServiceTable& services, std::stop_token stopping) {
  return std::make_unique<Health>(services, std::move(stopping));
}

}  // namespace roost::admin
