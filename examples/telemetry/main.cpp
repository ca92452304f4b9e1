// Hands each span to a tracing library, for which the standard output stands in, and adds a metric of our
// own.
#include <iostream>

#include "greeter.roost.h"
#include "roost/roost.h"

class Greeter final : public demo::GreeterService {
  roost::Reply<demo::HelloReply> Hello(roost::Context& /*context*/,
                                       const demo::HelloRequest& /*request*/) override {
    co_return demo::HelloReply();
  }
};

void export_span(roost::Method method, const roost::Span& span, roost::TimePoint began) {
  fmt::print("{} trace {} span {:016x} parent {:016x} took {}\n", method.path(), span.trace.to_string(),
             span.id, span.parent, roost::format_duration(roost::Clock::now() - began));
}

class ClientTracer final : public roost::ClientInterceptor {
  roost::Status before(const roost::ClientContext& call) override {
    if (call.span.parent == 0) call.span.flags |= roost::Span::kSampled;  // The trace starts here.
    return {};
  }
  void after(const roost::ClientContext& call, const roost::Status& /*outcome*/) override {
    if (call.span.sampled()) export_span(call.method, call.span, call.started);
  }
};

class ServerTracer final : public roost::ServerInterceptor {
  void after(roost::Context& call, const roost::Status& /*outcome*/) override {
    if (call.span().sampled()) export_span(call.method(), call.span(), call.arrival());
  }
};

int main() {
  roost::Settings settings;
  settings.server.interceptors = {std::make_shared<ServerTracer>()};
  settings.client.interceptors = {std::make_shared<ClientTracer>()};
  settings.metrics.more = [](roost::MetricSheet& sheet) {
    sheet.gauge("shop_open_carts", "Carts in use.", 3);
  };
  roost::Runtime runtime(settings);
  Greeter service;
  roost::Server server(runtime);
  server.add(service);
  if (!server.start() || !runtime.client<demo::GreeterClient>().blocking().Hello({})) return 1;
  std::cout << runtime.metrics();
}
