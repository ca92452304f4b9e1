#include "support/eventually.h"
#include "support/lab.h"
#include "support/matchers.h"
#include "support/process.h"

namespace roost::test {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::StartsWith;

constexpr const char* kJson = "Content-Type: application/json\r\n";

std::string head(std::string_view method, std::string_view headers) {
  return fmt::format("POST /{} HTTP/1.1\r\nHost: lab\r\n{}\r\n", method, headers);
}

std::string post(std::string_view method, std::string_view body, std::string_view headers = kJson) {
  return head(method, fmt::format("{}Content-Length: {}\r\n", headers, body.size())).append(body);
}

auto answers(int status, const std::string& text) {
  return AllOf(StartsWith(fmt::format("HTTP/1.1 {} ", status)), HasSubstr(text));
}

class Http : public ::testing::Test {
 protected:
  // The next response on the connection.
  std::string response() {
    for (;;) {
      if (const std::size_t end = input.find("\r\n\r\n"); end != std::string::npos) {
        const std::size_t length = input.substr(0, end).find("content-length: ");
        const std::size_t size =
            end + 4 + (length == std::string::npos ? 0 : std::stoul(input.substr(length + 16, 10)));
        if (input.size() >= size) return std::exchange(input, input.substr(size)).substr(0, size);
      }
      const std::string more = socket.receive(1 << 20);
      if (more.empty()) return "closed";
      input += more;
    }
  }
  std::string ask(const std::string& request) {
    socket.send(request);
    return response();
  }
  void reconnect(const LabServer& to) {
    socket = Socket::connect(to.server.address());
    input.clear();
  }

  LabServer server;
  Socket socket = Socket::connect(server.server.address());
  std::string input;
};

TEST_F(Http, UsesTheStandardJsonMapping) {
  EXPECT_THAT(ask(post("lab.Lab/Inflate", R"({"number": "3"})")),
              AllOf(answers(200, "content-type: application/json"), EndsWith(R"({"text":"eHh4"})")));
  EXPECT_THAT(
      ask(post("lab.Lab/Inflate",
               R"({"number": 0, "served_by": "a", "remainingMs": "9223372036854775807", "inner": null})")),
      EndsWith("\r\n\r\n{}"));
  EXPECT_THAT(ask(post("lab.Lab/Echo?ignored=1", "", kJson + "Connect-Timeout-Ms: 9999999999\r\n"s)),
              ::testing::ContainsRegex(R"("remainingMs":"99999[0-9]{5}")"));
  EXPECT_THAT(
      ask(post("lab.Lab/Inflate", note("", 3).SerializeAsString(), "Content-Type: application/proto\r\n")),
      EndsWith(note("xxx").SerializeAsString()));
}

TEST_F(Http, ABodyWithAByteOrderMarkOrCrlfIsAnOrdinaryBody) {
  const std::string plain = ask(post("lab.Lab/Inflate", R"({"number":3})"));
  EXPECT_EQ(ask(post("lab.Lab/Inflate", "\xef\xbb\xbf{\r\n  \"number\": 3\r\n}\r\n\r\n",
                     "content-TYPE: Application/JSON; charset=UTF-8\r\n")),
            plain);
  EXPECT_THAT(ask(post("lab.Lab/Inflate", "\xff\xfe{\0}\0"s)), answers(400, "UTF-16"));
}

TEST_F(Http, EachMistakeHasItsStatusAndSaysWhatIsWrongAndTheConnectionGoesOn) {
  std::string deep = "{}";
  for (int depth = 0; depth < 10'000; ++depth) deep = fmt::format(R"({{"inner":{}}})", deep);
  const std::vector<std::tuple<std::string, int, const char*>> mistakes{
      {post("lab.Lab/Echo", R"({"nubmer": 1})"), 400, "nubmer"},
      {post("lab.Lab/Echo", R"({"inner": {"number": "many"}})"), 400, "inner.number"},
      {post("lab.Lab/Echo", R"({"number": 1)"), 400, "not JSON for a lab.Note"},
      {post("lab.Lab/Echo", "[]"), 400, "not JSON for a lab.Note"},
      {post("lab.Lab/Echo", "{\"servedBy\": \"\xff\"}"), 400, "UTF-8"},
      {post("lab.Lab/Echo", deep), 400, "nested over 64 deep"},
      {post("lab.Lab/Echo", R"({"servedBy": "C:\quarry"})"), 400,
       "a backslash starts no escape before byte 18"},
      {post("lab.Lab/Echo", "{}", ""), 415, "add -H 'content-type: application/json'"},
      {post("lab.Lab/Echo", "{}", "Content-Type: application/grpc\r\n"), 415, "gRPC needs HTTP/2"},
      {post("lab.Lab/Nope", "{}"), 404, R"("code":"unimplemented","message":"lab.Lab has no method 'Nope')"},
      {post("grpc.health.v1.Health/Watch", "{}"), 501, "is a streaming method"},
      {fmt::format("GET /{} HTTP/1.1\r\n\r\n", std::string(1025, 'x')), 400, "limit of 1024 bytes"},
      {"GET /lab.Lab/Echo HTTP/1.1\r\n\r\n", 405, "allow: POST"},
      {post("lab.Lab/Echo", "{}", kJson + "Connect-Timeout-Ms: soon\r\n"s), 400,
       "connect-timeout-ms is malformed"},
      {post("lab.Lab/Echo", "{}", kJson + "Content-Encoding: br\r\n"s), 501, "use gzip or identity"},
      {post("lab.Lab/Echo", "{}", kJson + "Content-Encoding: gzip\r\n"s), 400, "damaged"},
      {post("lab.Lab/Echo", detail::gzip(std::string(17 << 20, ' ')).view(),
            kJson + "Content-Encoding: gzip\r\n"s),
       413, "inflates to over"},
      {post("lab.Lab/Echo", "{}", kJson + "Key-Bin: !\r\n"s), 400, "'key-bin' is not base64"},
  };
  for (const auto& [request, status, text] : mistakes) {
    EXPECT_THAT(ask(request), AllOf(answers(status, text), HasSubstr(R"("execution":"did_not_run")")));
  }
  EXPECT_EQ(server.bench.entered, 0);
  EXPECT_THAT(ask(post("grpc.health.v1.Health/Check", "{}")), EndsWith(R"({"status":"SERVING"})"));
}

TEST_F(Http, NoRefusalQuotesAHeadersValueOrTheQuery) {
  std::vector<std::string> requests{"POST http://lab?key=a/hunter2 HTTP/1.1\r\n\r\n"};
  // A line that is indented by mistake continues the value before it.
  for (const char* name : {"Connect-Timeout-Ms", "Grpc-Timeout", "Content-Encoding", "Grpc-Encoding",
                           "Connect-Protocol-Version", "Transfer-Encoding", "Key-Bin"}) {
    requests.push_back(
        post("lab.Lab/Echo", "{}", fmt::format("{}{}: 1\r\n Authorization: hunter2\r\n", kJson, name)));
  }
  for (const std::string& request : requests) {
    reconnect(server);
    EXPECT_THAT(ask(request), AllOf(HasSubstr("did_not_run"), Not(HasSubstr("hunter2"))));
  }
  EXPECT_FALSE(server.log.has("hunter2"));
}

TEST_F(Http, AHandlersErrorHasTheFittingStatusAndItsTextStaysText) {
  const std::map<int, int> statuses{{1, 499},  {2, 500},  {3, 400},  {4, 504},  {5, 404},  {6, 409},
                                    {7, 403},  {8, 429},  {9, 400},  {10, 409}, {11, 400}, {12, 501},
                                    {13, 500}, {14, 503}, {15, 500}, {16, 401}};
  for (const auto& [code, status] : statuses) {
    // The text is a quote, a line end and a byte that is not UTF-8.
    EXPECT_THAT(ask(post("lab.Lab/Fail", fmt::format(R"({{"number": {}, "text": "Ig0K/w=="}})", code))),
                answers(status, R"("message":"\"\r\n","execution":"ran","trace":")"));
  }
}

TEST_F(Http, PipelinedRequestsAreAnsweredInOrderWhateverTheirFramingOrPace) {
  const std::string chunked = head("lab.Lab/Inflate", kJson + "Transfer-Encoding: chunked\r\n"s) +
                              "5;x=y\r\n{\"num\r\n7\r\nber\":3}\r\n0\r\nlate: 1\r\n\r\n";
  const std::string all = post("lab.Lab/Sleep", R"({"number": 20, "text": "Zmlyc3Q="})") + chunked + "\r\n" +
                          post("lab.Lab/Work", "{}");
  for (const std::size_t step : {all.size(), std::size_t{1}}) {
    reconnect(server);
    for (std::size_t at = 0; at < all.size(); at += step) socket.send(all.substr(at, step));
    EXPECT_THAT(response(), answers(200, "Zmlyc3Q="));
    EXPECT_THAT(response(), EndsWith(R"({"text":"eHh4"})"));
    EXPECT_THAT(response(), EndsWith("\r\n\r\n{}"));
  }
}

TEST_F(Http, ACallerThatExpectsContinueIsNeverLeftWaiting) {
  const std::string headers = kJson + "Expect: 100-Continue\r\nContent-Length: 2\r\n"s;
  EXPECT_EQ(ask(head("lab.Lab/Work", headers)), "HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_THAT(ask("{}"), answers(200, "{}"));
  EXPECT_THAT(ask(head("lab.Lab/Nope", headers)), answers(404, "connection: close"));
  EXPECT_EQ(response(), "closed");
}

TEST_F(Http, WhatCannotBeReadPastIsRefusedAtOnceAndEndsTheConnection) {
  const std::string chunked = head("lab.Lab/Echo", kJson + "Transfer-Encoding: chunked\r\n"s);
  const std::vector<std::tuple<std::string, int, const char*>> breaches{
      {head("lab.Lab/Echo", "Content-Length: 4294967296\r\n"), 413,
       "4294967296 bytes or more is over the server's limit of 16777216"},
      {post("lab.Lab/Echo", std::string(17 << 20, ' ')), 413, "17825792 bytes"},
      {chunked + "1\r\n \r\nffffffffffff\r\n", 413, "over the server's limit"},
      {head("lab.Lab/Echo", fmt::format("Big: {:70000}\r\n", 'x')), 431, "over the limit of 65536"},
      {head("lab.Lab/Echo", "Transfer-Encoding: gzip\r\n") + post("lab.Lab/Echo", "{}"), 501,
       "only transfer-encoding is chunked"},
      {head("lab.Lab/Echo", "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n") + "0\r\n\r\n", 400,
       "malformed"},
      {head("lab.Lab/Echo", "Content-Length: 1\r\nContent-Length: 2\r\n") + "{}", 400, "malformed"},
  };
  for (const auto& [request, status, text] : breaches) {
    reconnect(server);
    EXPECT_THAT(ask(request), answers(status, text));
    EXPECT_EQ(response(), "closed");
  }
  reconnect(server);  // Newer versions of Beast have a lower limit of their own for this.
  EXPECT_THAT(ask(chunked + "1;" + std::string(200'000, 'x')),
              ::testing::AnyOf(answers(431, "over the limit of 65536"), answers(400, "bad chunk extension")));
  EXPECT_EQ(response(), "closed");
  EXPECT_EQ(server.bench.entered, 0);
}

TEST_F(Http, AnOldOrAHeadRequestGetsWhatItsVersionAllows) {
  socket.send(
      "HEAD /livez HTTP/1.1\r\n\r\nPOST /lab.Lab/Work HTTP/1.0\r\ncontent-type: application/json\r\n\r\n");
  EXPECT_THAT(
      socket.receive_all(),
      ::testing::MatchesRegex("HTTP/1.1 200 [^{]*\r\n\r\nHTTP/1.1 200 .*connection: close\r\n\r\n\\{\\}"));
}

TEST_F(Http, ACallerThatFallsSilentIsDroppedAndOneThatWaitsForItsAnswerIsNot) {
  Settings settings = patient_settings();
  settings.connection.connect_timeout = 500ms;
  settings.connection.ping_after = settings.connection.ping_timeout = settings.connection.http_idle_timeout =
      250ms;
  const LabServer hasty(settings);
  const std::string request = post("lab.Lab/Work", "{}");
  for (const std::size_t sent : {std::size_t{0}, std::size_t{30}, request.size() - 1}) {
    reconnect(hasty);
    socket.send(post("lab.Lab/Sleep", sent == 0 ? R"({"number": 700})" : "{}") + request.substr(0, sent));
    EXPECT_THAT(response(), answers(200, ""));
    EXPECT_THAT(response(), StartsWith(sent == 0 ? "closed" : "HTTP/1.1 408 "));
  }
}

TEST_F(Http, ACallerThatDoesNotReadIsNotReadEither) {
  std::string requests;
  for (int count = 0; count < 100; ++count) {
    requests +=
        post("lab.Lab/Inflate", note("", 1 << 20).SerializeAsString(), "Content-Type: application/proto\r\n");
  }
  socket.send(requests);
  ASSERT_TRUE(socket.readable(kPatience));
  for (int other = 0; other < 2; ++other) {
    ASSERT_THAT(Node().lab(server.address()).blocking().Work(note("")), Succeeds());
  }
  EXPECT_LT(server.bench.entered, 30);
  for (int count = 0; count < 100; ++count) ASSERT_GT(response().size(), 1U << 20);
}

TEST_F(Http, ADrainClosesIdleConnectionsAndFinishesTheRest) {
  const Socket idle = Socket::connect(server.server.address());
  idle.send(post("lab.Lab/Work", "{}"));
  ASSERT_TRUE(idle.readable(kPatience));
  socket.send(post("lab.Lab/Block", "{}"));
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 1; }));
  auto stopped = std::async(std::launch::async, [&] { return server.server.stop(); });
  EXPECT_THAT(idle.receive_all(), answers(200, ""));
  ASSERT_TRUE(eventually([&] { return !Socket::connect(server.server.address()).valid(); }));
  server.bench.released = true;
  EXPECT_THAT(response(), answers(200, ""));
  EXPECT_EQ(response(), "closed");
  EXPECT_THAT(stopped.get(), Succeeds());
}

TEST(Curl, IsServedOverBothVersionsWithMetadataAndGzipAndLargeBodies) {
  Settings settings = patient_settings();
  settings.connection.gzip = true;
  const LabServer server(settings);
  const Scratch files;
  const std::string large = fmt::format(R"({{"text":"{:e<4000000}"}})", "");
  for (const char* version : {"--http1.1", "--http2-prior-knowledge"}) {
    const auto curl = [&](const char* method, std::vector<std::string> flags) {
      flags.insert(flags.begin(), {"curl", "-sSi", "--noproxy", "*", version,
                                   fmt::format("http://{}/lab.Lab/{}", server.address(), method)});
      Process process(flags);
      EXPECT_EQ(process.wait(), 0) << version;
      return process.output();
    };
    EXPECT_THAT(curl("Echo", {"-d", "{}"}),
                AllOf(HasSubstr(" 415 "), HasSubstr("add -H 'content-type: application/json'")));
    for (int round = 0; round < 5; ++round) {
      EXPECT_THAT(curl("Nope", {"--json", fmt::format("@{}", files.write("large", large))}),
                  HasSubstr("has no method 'Nope'"));
    }
    EXPECT_THAT(curl("Mirror", {"--json", "{}", "-H", "Early: 1", "-H", "late-bin: q6s="}),
                AllOf(HasSubstr("\nearly: 1\r"), HasSubstr("\ntrailer-late-bin: q6s\r")));
    const std::string echoed =
        curl("Echo", {"--compressed", "--json", fmt::format("@{}", files.write("large", large))});
    EXPECT_TRUE(echoed.find("content-encoding: gzip") != std::string::npos &&
                echoed.find(large.substr(0, large.size() - 1)) != std::string::npos);
  }
}

}  // namespace
}  // namespace roost::test
