#include <boost/algorithm/string/replace.hpp>

#include "support/certificates.h"
#include "support/eventually.h"
#include "support/http2_peer.h"
#include "support/lab.h"
#include "support/matchers.h"
#include "support/process.h"
#include "support/relay.h"

namespace roost::test {
namespace {

using Mode = TlsSettings::Mode;
using Protocol = ClientSettings::Protocol;

Settings with(TlsSettings tls, Mode mode = Mode::automatic) {
  Settings settings = patient_settings();
  settings.tls = std::move(tls);
  settings.tls.mode = mode;
  settings.tls.reload_every = 5ms;
  return settings;
}

auto refused(const char* text) { return CallFails(Code::unavailable, Execution::did_not_run, text); }

class Tls : public ::testing::TestWithParam<Protocol> {
 protected:
  static Result<lab::Note> call(Settings settings, const std::string& address) {
    settings.client.protocol = GetParam();
    return Node(settings).lab(address).blocking().Echo(note("secret"));
  }
  TlsSettings only_trusting() const {
    TlsSettings tls;
    tls.ca = authority.settings().ca;
    return tls;
  }

  Authority authority;
};

TEST_P(Tls, AHandlerSeesItsCallersVerifiedNames) {
  const LabServer server(with(authority.settings()));
  EXPECT_EQ(
      call(with(authority.settings("URI:spiffe://lab/cart,DNS:cart.example")), server.address())->caller(),
      "tls:spiffe://lab/cart,cart.example");
  EXPECT_EQ(call(with(authority.settings("")), server.address())->caller(), "tls:common.name");
}

TEST_P(Tls, ACertificateMeansRequiredAndACaMeansMutual) {
  const LabServer server(with(authority.settings()));
  EXPECT_THAT(call(patient_settings(), server.address()), refused("this server requires TLS"));
  EXPECT_THAT(call(with(only_trusting()), server.address()), refused("certificate required"));
  const Authority other("other");
  TlsSettings stranger = other.settings();
  stranger.ca = only_trusting().ca;
  EXPECT_THAT(call(with(stranger), server.address()), refused("unknown ca"));
  EXPECT_EQ(server.bench.entered, 0);
  EXPECT_TRUE(eventually([&] { return server.log.has("its TLS certificate is refused"); }));
}

TEST_P(Tls, AnOptionalCertificateMayBeMissingButNotBad) {
  TlsSettings lenient = authority.settings();
  lenient.client_certificates = TlsSettings::ClientCertificates::optional;
  const LabServer server(with(lenient));
  EXPECT_EQ(call(with(only_trusting()), server.address())->caller(), "tls:");
  EXPECT_THAT(call(with(authority.settings(authority.issue("DNS:late", -1h))), server.address()),
              refused("expired"));
}

TEST_P(Tls, AServerIsCheckedByNameAndNeverByAddress) {
  const LabServer server(with(authority.settings("DNS:orders.example,IP:127.0.0.1")));
  TlsSettings tls = authority.settings();
  EXPECT_THAT(call(with(tls), server.address()),
              refused("its TLS certificate is not for the DNS name lab.Lab"));
  tls.server_name = "common.name";
  EXPECT_THAT(call(with(tls), LabServer(with(authority.settings("URI:spiffe://a"))).address()),
              refused("is not for the DNS name"));
  for (const char* names : {"orders.example", "other.example, lab.Lab=ORDERS.example"}) {
    tls.server_name = names;
    EXPECT_THAT(call(with(tls), server.address()), Succeeds());
  }
}

TEST_P(Tls, AnAddressThatIsSetAsTheNameIsCheckedAndNeverIndicated) {
  Settings settings = with(authority.settings());
  settings.tls.server_name = "127.0.0.9";
  EXPECT_THAT(call(settings, LabServer(with(authority.settings("IP:127.0.0.9"))).address()), Succeeds());
  EXPECT_THAT(call(settings, LabServer(with(authority.settings("IP:127.0.0.1"))).address()),
              refused("is not for the IP address"));
  const Socket listener = Socket::listen();
  const auto pending = std::async(std::launch::async, [&] { return call(settings, listener.address()); });
  EXPECT_THAT(listener.accept().receive(), Not(HasSubstr("127.0.0.9")));
}

TEST_P(Tls, AServerThatIsExpiredOrOfAnotherCaIsNamedAsSuch) {
  const LabServer expired(with(authority.settings(authority.issue("DNS:lab.Lab", -1h))));
  EXPECT_TRUE(expired.log.has("it has expired"));
  EXPECT_THAT(call(with(authority.settings()), expired.address()), refused("certificate has expired"));
  const Authority other("other");
  const LabServer stranger(with(other.settings()));
  EXPECT_THAT(call(with(authority.settings()), stranger.address()), refused("unable to get local issuer"));
  // Nor does a permissive client take that as a reason to speak plainly.
  const LabServer both(with(other.settings(), Mode::permissive));
  EXPECT_THAT(call(with(authority.settings(), Mode::permissive), both.address()),
              refused("certificate is refused"));
  EXPECT_THAT(call(with({}, Mode::required), both.address()), refused("set tls-ca or tls-server-name"));
}

TEST_P(Tls, AFleetMigratesThroughPermissiveWithoutAFailedCall) {
  const std::array stages{patient_settings(), with(authority.settings(), Mode::permissive),
                          with(authority.settings())};
  for (std::size_t served = 0; served < stages.size(); ++served) {
    const LabServer server(stages.at(served));
    for (std::size_t calling = 0; calling < stages.size(); ++calling) {
      const auto reply = call(stages.at(calling), server.address());
      if (served + calling == 2 && served != calling) {
        EXPECT_THAT(reply, refused(served == 0 ? "it does not speak TLS" : "requires TLS"));
      } else {
        EXPECT_EQ(reply->caller(), served != 0 && calling != 0 ? "tls:lab.Lab" : "") << served << calling;
      }
    }
  }
}

TEST_P(Tls, APermissiveClientThatHasNothingToCheckAServerBySpeaksPlainly) {
  TlsSettings own = authority.settings();
  own.ca.clear();
  EXPECT_EQ(call(with(own, Mode::permissive), LabServer().address())->caller(), "");
}

TEST_P(Tls, IntermediatesAreSent) {
  const Authority intermediate("intermediate", &authority);
  const TlsSettings tls = authority.settings(intermediate.issue("DNS:lab.Lab"));
  EXPECT_THAT(call(with(tls), LabServer(with(tls)).address()), Succeeds());
}

TEST_P(Tls, FilesAreReplacedOneAtATimeUnderLoadAndABadPairLeavesTheOldServing) {
  const TlsSettings files = authority.settings("DNS:lab.Lab,DNS:old.example");
  const LabServer server(with(files));
  const Settings steady = with(authority.settings());
  const std::jthread load([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_THAT(call(steady, server.address()), Succeeds());
  });
  const auto shows = [&](const char* name) {
    Settings picky = steady;
    picky.tls.server_name = name;
    return call(picky, server.address()).ok();
  };
  const Authority::Pair next = authority.issue("DNS:lab.Lab,DNS:new.example");
  const std::vector<std::pair<std::string, const char*>> faults{
      {next.certificate, "it is not the key of the first certificate"},
      {next.certificate.substr(0, 300), "damaged or cut short"},
      {"", "holds no certificate"}};
  for (const auto& fault : faults) {
    replace_file(files.certificate, fault.first);
    EXPECT_TRUE(eventually([&] { return server.log.has(fault.second); })) << fault.second;
    EXPECT_TRUE(shows("old.example"));
  }
  replace_file(files.certificate, next.certificate);
  replace_file(files.key, next.key);
  EXPECT_TRUE(eventually([&] { return shows("new.example"); }));
  const Authority::Pair expired = authority.issue("DNS:lab.Lab", -1h);
  replace_file(files.key, expired.key);
  replace_file(files.certificate, expired.certificate);
  EXPECT_TRUE(eventually([&] { return server.log.has("it has expired"); }));
  EXPECT_TRUE(shows("new.example"));
}

TEST_P(Tls, ASilentServerIsGivenUpAndAnUnansweredCloseHoldsNobodyUp) {
  Settings hasty = with(authority.settings());
  hasty.connection.connect_timeout = 50ms;
  const Socket silent = Socket::listen();
  EXPECT_THAT(call(hasty, silent.address()), refused("the TLS handshake timed out"));

  Settings settings = with(authority.settings());
  settings.client.protocol = GetParam();
  settings.server.drain_timeout = 50ms;
  LabServer server(settings);
  Relay relay(server.server.address());
  Node caller(settings);
  ASSERT_THAT(caller.lab(relay.address()).blocking().Echo(note("")), Succeeds());
  relay.black_hole();
  EXPECT_THAT(server.server.stop(), Fails(Code::deadline_exceeded, "cut off"));
}

INSTANTIATE_TEST_SUITE_P(Over, Tls, ::testing::Values(Protocol::roost, Protocol::grpc),
                         [](const auto& each) { return each.param == Protocol::roost ? "Native" : "Grpc"; });

TEST(TlsFiles, AsEditorsAndPastingLeaveThemWorkAlike) {
  const Authority authority;
  const Authority::Pair pair = authority.issue("DNS:lab.Lab");
  const auto untidy = [](const std::string& pem) {
    return fmt::format("\xef\xbb\xbf{}", boost::replace_all_copy(pem, "\n", " \r\n\r\n  "));
  };
  TlsSettings tls = authority.settings({untidy(pair.key) + untidy(pair.certificate), ""});
  tls.key = tls.certificate;
  replace_file(tls.ca, fmt::format("# our root\n{}", untidy(authority.pem())));
  EXPECT_EQ(LabServer(with(tls)).lab().blocking().Echo(note(""))->caller(), "tls:lab.Lab");
}

TEST(TlsFiles, APairThatLoadsButCouldNotServeReplacesNothing) {
  const Authority authority;
  const TlsSettings files = authority.settings();
  const LabServer server(with(files));
  const std::map<std::string, std::vector<std::string>> unfit{
      {"TLS cannot use this key", {"-pkeyopt", "ec_paramgen_curve:secp256k1"}},
      {"it is not for a server",
       {"-pkeyopt", "ec_paramgen_curve:P-256", "-addext", "extendedKeyUsage=clientAuth"}}};
  for (auto [why, command] : unfit) {
    command.insert(command.begin(), {"openssl", "req", "-x509", "-nodes", "-subj", "/CN=a", "-out",
                                     files.certificate, "-keyout", files.key, "-newkey", "ec"});
    ASSERT_EQ(Process(command).wait(), 0);
    EXPECT_TRUE(eventually([&, text = why] { return server.log.has(text); })) << why;
  }
  EXPECT_FALSE(server.log.has("use the replaced"));
}

TEST(TlsFiles, EachMistakeStopsTheStartAndIsNamed) {
  const Authority authority;
  const Authority::Pair pair = authority.issue("DNS:lab.Lab");
  const auto changed = [&](std::string TlsSettings::*file, const std::string& path) {
    TlsSettings tls = authority.settings();
    tls.*file = path;
    return tls;
  };
  Process locked(
      {"openssl", "pkey", "-in", authority.settings(pair).key, "-aes128", "-passout", "pass:secret"});
  ASSERT_EQ(locked.wait(), 0);
  TlsSettings only_ca;
  only_ca.ca = authority.settings().ca;
  const std::vector<std::pair<TlsSettings, const char*>> mistakes{
      {changed(&TlsSettings::key, ""), "go together"},
      {changed(&TlsSettings::ca, "/no/such.pem"), "/no/such.pem: No such file"},
      {authority.settings({pair.certificate, authority.issue("").key}), "key.pem: it is not the key"},
      {authority.settings({pair.key, pair.certificate}), "certificate.pem: it holds no certificate"},
      {authority.settings({pair.certificate, locked.output()}), "has a passphrase"},
      {only_ca, "a server needs tls-certificate"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { const LabServer server(with(mistake.first)); },
                ::testing::ThrowsMessage<Exception>(HasSubstr(mistake.second)));
  }
}

TEST(TlsFiles, AKeyThatIsGivenInPlaceOfItsFileIsNeverQuoted) {
  const Authority authority;
  const std::string key = authority.issue("").key;
  const std::string line = key.substr(key.find('\n') + 1, 64);
  for (const auto file : {&TlsSettings::key, &TlsSettings::certificate, &TlsSettings::ca}) {
    for (const std::string& given : {key, line}) {
      TlsSettings tls = authority.settings();
      tls.*file = given;
      EXPECT_THAT([&] { const Node node(with(tls)); },
                  ::testing::ThrowsMessage<Exception>(
                      ::testing::AllOf(HasSubstr("must be a file's path"), Not(HasSubstr(line)))));
    }
  }
}

TEST(TlsFiles, ARevocationListIsRefusedRatherThanIgnored) {
  const Authority authority;
  const TlsSettings tls = authority.settings();
  replace_file(tls.ca, authority.pem() + "-----BEGIN X509 CRL-----\nAAAA\n-----END X509 CRL-----\n");
  EXPECT_THAT([&] { const Node node(with(tls)); },
              ::testing::ThrowsMessage<Exception>(HasSubstr("revocation list")));
}

TEST(TlsFiles, ThatAreSetWhileTlsIsOffAreWarnedOf) {
  TlsSettings only_ca;
  only_ca.ca = shared_tls().ca;
  EXPECT_TRUE(Node(with(only_ca, Mode::off)).log.has("tls is off"));
  EXPECT_FALSE(Node(with({}, Mode::off)).log.has("tls is off"));
}

TEST(TlsPort, RefusesPlainHttpOfBothVersionsInWordsThatTheCallerCanRead) {
  const LabServer server(with(shared_tls()));
  const Socket socket = Socket::connect(server.server.address());
  socket.send("POST /lab.Lab/Echo HTTP/1.1\r\ncontent-type: application/json\r\ncontent-length: 2\r\n\r\n{}");
  EXPECT_THAT(socket.receive_all(),
              ::testing::AllOf(HasSubstr("HTTP/1.1 400 "), HasSubstr("this server requires TLS")));
  Http2Peer peer = Http2Peer::dial(server.server.address());
  peer.socket.send(headers_frames(1, grpc_request("lab.Lab/Echo")) + data_frames(1, grpc_message(""), true));
  EXPECT_THAT(peer.await(NGHTTP2_GOAWAY).body, HasSubstr("this server requires TLS"));
  EXPECT_FALSE(peer.next());
  EXPECT_EQ(server.bench.entered, 0);
}

TEST(TlsPort, ServesCurlInWhicheverVersionOfHttpItNegotiates) {
  const TlsSettings& tls = shared_tls();
  const LabServer server(with(tls));
  const std::string host = fmt::format("roost.test:{}", server.server.address().port());
  for (const auto& [flag, version] :
       std::map<std::string, std::string>{{"--http1.1", "1.1"}, {"--http2", "2"}}) {
    for (const char* newest : {"1.2", "1.3"}) {
      Process curl({"curl",
                    "-sS",
                    "--noproxy",
                    "*",
                    flag,
                    "--tls-max",
                    newest,
                    "--resolve",
                    host + ":127.0.0.1",
                    "--cacert",
                    tls.ca,
                    "--cert",
                    tls.certificate,
                    "--key",
                    tls.key,
                    "--json",
                    "{}",
                    "-w",
                    " HTTP/%{http_version}",
                    fmt::format("https://{}/lab.Lab/Echo", host)});
      EXPECT_EQ(curl.wait(), 0);
      EXPECT_THAT(curl.output(), ::testing::EndsWith(R"("caller":"tls:roost.test"} HTTP/)" + version));
    }
  }
}

TEST(TlsPort, DropsAnOpenerThatIsSilentOrSlowInAnyProtocol) {
  Settings settings = with(shared_tls(), Mode::permissive);
  settings.connection.connect_timeout = 50ms;
  const LabServer server(settings);
  for (const char* start :
       {"", "PR", "\x16\x03\x01", "\x1e\x01", "PRI * HTTP/2.0\r\n", "POST /lab.Lab/Echo HTTP/1.1\r\nhost:"}) {
    const Socket socket = Socket::connect(server.server.address());
    socket.send(start);
    EXPECT_NO_THROW(socket.receive_all()) << start;
  }
}

}  // namespace
}  // namespace roost::test
