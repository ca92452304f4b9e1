#include <mutex>

#include "behaviour/behaviour.h"

namespace roost::test {
namespace {

class SpanRecorder final : public ServerInterceptor, public ClientInterceptor {
 public:
  struct Seen {
    Span span;
    std::string state;
  };

  // By the side and the method's name, as in "server Echo".
  Seen await(const std::string& name) {
    std::unique_lock lock(mutex_, std::defer_lock);
    EXPECT_TRUE(eventually([&] { return (std::scoped_lock(mutex_), seen_.contains(name)); })) << name;
    lock.lock();
    return seen_[name];
  }

 private:
  void after(Context& context, const Status& /*outcome*/) override {
    EXPECT_FALSE(context.metadata().get("traceparent"));
    record("server", context.method(), context.span(), context.metadata());
  }
  void after(const ClientContext& context, const Status& /*outcome*/) override {
    record("client", context.method, context.span, context.metadata);
  }

  void record(std::string_view side, Method method, const Span& span, const Metadata& metadata) {
    const std::scoped_lock lock(mutex_);
    seen_[fmt::format("{} {}", side, method.name())] = {span,
                                                        std::string(metadata.get("tracestate").value_or(""))};
  }

  std::mutex mutex_;
  std::map<std::string, Seen> seen_;
};

class Tracing : public Behaviour {
 protected:
  std::shared_ptr<SpanRecorder> spans = std::make_shared<SpanRecorder>();
  Settings traced = settings([this](Settings& chosen) {
    chosen.server.interceptors = {spans};
    chosen.client.interceptors = {spans};
  });
  LabServer back{traced};
  LabServer front{traced};
  const Span root = Span::parse("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01").value();
};

TEST_P(Tracing, EachSpanOfANestedCallIsTheChildOfTheOneBefore) {
  ASSERT_THAT(front.lab().blocking().Forward(CallOptions().parent(root).metadata("tracestate", "a=1"),
                                             note(back.address())),
              Succeeds());
  std::uint64_t parent = root.id;
  for (const char* name : {"client Forward", "server Forward", "client Sleep", "server Sleep"}) {
    const SpanRecorder::Seen seen = spans->await(name);
    EXPECT_EQ(seen.span.trace, root.trace) << name;
    EXPECT_EQ(seen.span.parent, std::exchange(parent, seen.span.id)) << name;
    EXPECT_NE(seen.span.id, seen.span.parent) << name;
    EXPECT_TRUE(seen.span.sampled()) << name;
    EXPECT_EQ(seen.state, "a=1") << name;
  }
}

TEST_P(Tracing, AHeaderInTheMetadataIsTheCallsOwnSpan) {
  ASSERT_THAT(front.lab().blocking().Echo(CallOptions().metadata("TraceParent", root.to_header()), note("")),
              Succeeds());
  EXPECT_EQ(spans->await("server Echo").span.trace, root.trace);
  EXPECT_EQ(spans->await("server Echo").span.parent, root.id);
}

TEST_P(Tracing, ACallWithNoParentStartsATraceThatItsErrorAndTheServersLogName) {
  const auto first = front.lab().blocking().Throw(note(""));
  EXPECT_EQ(first.error().trace(), spans->await("server Throw").span.trace);
  EXPECT_FALSE(spans->await("server Throw").span.sampled());
  EXPECT_THAT(first.error().to_string(), HasSubstr(first.error().trace().to_string()));
  EXPECT_THAT(front.log.lines_with(first.error().trace().to_string()), ElementsAre(HasSubstr("threw")));
  EXPECT_NE(front.lab().blocking().Throw(note("")).error().trace(), first.error().trace());
}

ROOST_OVER_NATIVE_AND_GRPC(Tracing);

using Metrics = Behaviour;

bool comes_to_show(const Node& node, const std::string& line) {
  return eventually([&] { return node.runtime.metrics().find(line + "\n") != std::string::npos; });
}

TEST_P(Metrics, CountCallsByMethodAndStatusOnBothSides) {
  WiredServer server(settings());
  Node caller(settings());
  const auto lab = caller.lab(server.address()).blocking();
  for (int call = 0; call < 3; ++call) ASSERT_THAT(lab.Sleep(note("", 1)), Succeeds());
  ASSERT_THAT(lab.Fail(note("", 5)), Fails(Code::not_found, ""));
  for (const auto& [side, node] : {std::pair<std::string, Node*>("server", &server), {"client", &caller}}) {
    const auto series = [&side = side](const char* name, const char* method, const char* rest) {
      return fmt::format(R"(roost_{}_{}{{interface="lab.Lab",method="{}"{})", side, name, method, rest);
    };
    EXPECT_TRUE(comes_to_show(*node, series("calls_total", "Sleep", R"(,code="OK"} 3)")));
    EXPECT_TRUE(comes_to_show(*node, series("calls_total", "Fail", R"(,code="NOT_FOUND"} 1)")));
    EXPECT_TRUE(comes_to_show(*node, series("call_duration_seconds_bucket", "Sleep", R"(,le="0.001"} 0)")));
    EXPECT_TRUE(comes_to_show(*node, series("call_duration_seconds_bucket", "Sleep", R"(,le="50"} 3)")));
    EXPECT_TRUE(comes_to_show(*node, series("calls_in_flight", "Sleep", "} 0")));
  }
  EXPECT_TRUE(comes_to_show(caller, R"(roost_connections{side="client"} 1)"));
}

TEST_P(Metrics, ShowWhatWaitsOnEachSide) {
  WiredServer server(settings([](Settings& chosen) { chosen.server.workers = 1; }));
  Node caller(settings([](Settings& chosen) { chosen.client.max_calls_in_flight = 3; }));
  const lab::LabClient lab = caller.lab(server.address());
  std::array<Pending, 5> calls;
  for (const Pending& call : calls) lab.Block(note(""), call.callback());
  EXPECT_TRUE(comes_to_show(server, R"(roost_server_queue_depth{pool="calls"} 2)"));
  EXPECT_TRUE(comes_to_show(server, R"(roost_server_calls_in_flight{interface="lab.Lab",method="Block"} 3)"));
  EXPECT_TRUE(comes_to_show(caller, R"(roost_client_queue_depth{interface="lab.Lab",method="Block"} 2)"));
  server.bench.released = true;
  for (const Pending& call : calls) EXPECT_THAT(call.get(), Succeeds());
  EXPECT_TRUE(comes_to_show(caller, R"(roost_client_queue_depth{interface="lab.Lab",method="Block"} 0)"));
}

ROOST_OVER_EACH_WIRING(Metrics);

using UnknownMethods = Behaviour;

TEST_P(UnknownMethods, AddNoLabels) {
  LabServer server(settings());
  Node caller(settings());
  for (const char* path : {"lab.Lab/Odd", "odd.Service/Odd"}) {
    EXPECT_THAT(caller.runtime.method(path, server.address()).blocking().call(""),
                Fails(Code::unimplemented, ""));
  }
  EXPECT_TRUE(
      comes_to_show(server, R"(roost_server_calls_total{interface="*",method="*",code="UNIMPLEMENTED"} 2)"));
  EXPECT_THAT(server.runtime.metrics(), Not(HasSubstr("Odd")));
}

ROOST_OVER_NATIVE_AND_GRPC(UnknownMethods);

}  // namespace
}  // namespace roost::test
