#include <netinet/in.h>
#include <netinet/tcp.h>

#include <filesystem>

#include "support/eventually.h"
#include "support/lab.h"
#include "support/matchers.h"
#include "support/sockets.h"

namespace roost::test {
namespace {

class Events : public ::testing::Test {
 protected:
  Settings listening() const {
    Settings settings = patient_settings();
    settings.connection.listener =
        [log = Log({.logger = seen.logger(), .rate = 0})](const ConnectionEvent& event) {
          static constexpr std::array kNames{"connected",  "closed",   "read_idle",
                                             "write_idle", "all_idle", "error"};
          log.info("{} {}: {}", event.accepted ? "server" : "client",
                   kNames.at(static_cast<std::size_t>(event.kind)), event.reason);
        };
    return settings;
  }
  bool comes(const char* text, std::size_t times = 1) const {
    return eventually([&] { return seen.lines_with(text).size() >= times; });
  }

  CapturedLog seen;
};

TEST_F(Events, BothEndsAreToldOfAConnectionAndOfItsEnd) {
  {
    const LabServer server(listening());
    EXPECT_THAT(Node(listening()).lab(server.address()).blocking().Echo(note("")), Succeeds());
  }
  for (const char* side : {"server ", "client "}) {
    auto lines = seen.lines_with(side);
    std::erase_if(lines, [side](const std::string& line) { return !line.starts_with(side); });
    EXPECT_THAT(lines, ElementsAre(HasSubstr("connected"), HasSubstr("closed: ")));
  }
}

TEST_F(Events, AFailedDialOrABrokenConnectionIsAnError) {
  const LabServer server(listening());
  const Socket dead = Socket::reserve();
  EXPECT_THAT(Node(listening()).lab(dead.address()).blocking().Echo(note("")), Fails(Code::unavailable, ""));
  FramePeer::dial(server.server.address()).socket.send("garbage");
  ASSERT_TRUE(comes("server closed"));
  EXPECT_THAT(seen.lines_with(""),
              ElementsAre(HasSubstr("client error: cannot connect"), HasSubstr("server connected"),
                          HasSubstr("server error"), HasSubstr("not the Roost protocol")));
}

TEST_F(Events, EachKindOfIdlenessIsReportedAgainAndAgainWhateverPingsPass) {
  Settings settings = listening();
  settings.connection.ping_after = 2ms;
  settings.connection.read_idle = settings.connection.write_idle = settings.connection.all_idle = 50ms;
  const LabServer server(settings);
  Node caller;
  ASSERT_THAT(caller.lab(server.address()).blocking().Echo(note("")), Succeeds());
  EXPECT_TRUE(comes("read_idle", 2) && comes("write_idle", 2) && comes("all_idle", 2));
}

TEST_F(Events, AListenerCanCloseAnIdleConnection) {
  Settings settings = patient_settings();
  settings.connection.read_idle = 10ms;
  settings.connection.listener = [](const ConnectionEvent& event) {
    if (event.kind == ConnectionEvent::Kind::read_idle) event.remote->disconnect("too quiet");
  };
  const LabServer server(settings);
  EXPECT_EQ(FramePeer::dial(server.server.address()).expect(wire::FrameType::close).body, "too quiet");
}

struct KernelOption {
  int level;
  int name;
  int value;
};

std::ptrdiff_t sockets_with(const std::vector<KernelOption>& options) {
  return std::count_if(std::filesystem::directory_iterator("/proc/self/fd"), {}, [&](const auto& entry) {
    return std::all_of(options.begin(), options.end(), [&](const KernelOption& option) {
      int value = -1;
      socklen_t size = sizeof value;
      getsockopt(std::stoi(entry.path().filename()), option.level, option.name, &value, &size);
      return value == option.value;
    });
  });
}

TEST(SocketOptions, ReachBothEndsOfAConnection) {
  Settings settings = patient_settings();
  settings.connection.socket = {
      .no_delay = false, .keep_alive = true, .send_buffer = 50'000, .receive_buffer = 60'000};
  LabServer server(settings);
  ASSERT_THAT(server.lab().blocking().Echo(note("")), Succeeds());
  // Linux doubles the sizes, to allow for its bookkeeping.
  EXPECT_EQ(sockets_with({{SOL_SOCKET, SO_KEEPALIVE, 1},
                          {IPPROTO_TCP, TCP_NODELAY, 0},
                          {SOL_SOCKET, SO_SNDBUF, 100'000},
                          {SOL_SOCKET, SO_RCVBUF, 120'000}}),
            2);
}

TEST(SocketOptions, HaveTheKernelProbeBothEndsOfAnIdleGrpcConnectionWithinThePingsBound) {
  Settings settings = patient_settings();
  settings.connection.ping_after = 7s;
  settings.connection.ping_timeout = 6s;
  LabServer server(settings);
  ASSERT_THAT(server.lab("grpc://" + server.address()).blocking().Echo(note("")), Succeeds());
  EXPECT_EQ(sockets_with({{SOL_SOCKET, SO_KEEPALIVE, 1},
                          {IPPROTO_TCP, TCP_KEEPIDLE, 7},
                          {IPPROTO_TCP, TCP_USER_TIMEOUT, 13'000}}),
            2);
}

}  // namespace
}  // namespace roost::test
