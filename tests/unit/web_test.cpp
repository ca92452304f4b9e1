#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/field_mask.pb.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/timestamp.pb.h>
#include <google/protobuf/type.pb.h>
#include <openssl/conf.h>

#include <random>

#include "base/base64.h"
#include "base/text.h"
#include "grpc/framing.h"
#include "http1/request_reader.h"
#include "roost/call/codec.h"
#include "roost/web/json.h"
#include "server/sniff.h"
#include "support/eventually.h"
#include "support/matchers.h"
#include "support/scratch.h"
#include "tls/context.h"
#include "tls/server_names.h"
#include "web/headers.h"

namespace roost::test {
namespace {

std::string random_bytes(std::minstd_rand& random, std::size_t size) {
  std::string bytes(size, '\0');
  std::generate(bytes.begin(), bytes.end(), [&random] { return static_cast<char>(random() >> 8); });
  return bytes;
}

TEST(Sniff, DecidesAsSoonAsTheBytesAllow) {
  for (const char* open : {"", "P", "PR", "PRI"}) EXPECT_EQ(sniff(open), Speech::undecided) << open;
  for (const char* verb : {"PO", "PRO", "PRIX", "G", "\r\nPO"}) EXPECT_EQ(sniff(verb), Speech::http1) << verb;
  EXPECT_EQ(sniff("PRI "), Speech::http2);
  EXPECT_EQ(sniff("\x16"), Speech::tls);
  EXPECT_EQ(sniff("\x1e"), Speech::native);
}

TEST(Sniff, GivesTheSameVerdictWhereverTheBytesAreSplit) {
  constexpr std::string_view kTelling = "PRI OG\r\n\x16\x1e";
  std::minstd_rand random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = std::string("PRI ").substr(0, random() % 5);
    while (bytes.size() < 8) {
      bytes += round % 2 == 0 ? kTelling[random() % kTelling.size()] : random_bytes(random, 1).front();
    }
    for (std::size_t size = 0; size <= bytes.size(); ++size) {
      const Speech early = sniff(std::string_view(bytes).substr(0, size));
      ASSERT_TRUE(early == Speech::undecided ? size < kMostBytesSniffed : early == sniff(bytes))
          << ::testing::PrintToString(bytes) << " at " << size;
    }
  }
}

// In any of the ways that a body can be framed.
std::string framed_request(std::minstd_rand& random, const std::string& method, std::string_view body) {
  std::string bytes =
      fmt::format("POST /{} HTTP/1.1\r\nPadding: {}\r\n", method, std::string(random() % 99, 'x'));
  if (random() % 2 == 0) {
    return bytes +
           fmt::format("Content-Length: {}\r\n\r\n{}{}", body.size(), body, random() % 4 == 0 ? "\r\n" : "");
  }
  bytes += "Transfer-Encoding: chunked\r\n\r\n";
  while (!body.empty()) {
    const std::string_view chunk = body.substr(0, 1 + random() % body.size());
    bytes += fmt::format("{:x}{}\r\n{}\r\n", chunk.size(), random() % 4 == 0 ? ";name=value" : "", chunk);
    body.remove_prefix(chunk.size());
  }
  return bytes + (random() % 2 == 0 ? "0\r\n\r\n" : "0\r\nLate: 1\r\n\r\n");
}

TEST(RequestReader, GivesTheSameRequestsWhereverTheBytesAreSplit) {
  constexpr std::size_t kLargestBody = 2048;
  std::minstd_rand random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<std::pair<std::string, std::string>> sent;
    std::string wire;
    for (int count = 0; count < 6; ++count) {
      std::string body = random_bytes(random, random() % (kLargestBody >> random() % 12));
      if (random() % 4 == 0) body.replace(0, 7, "\r\n0\r\n\r\n");
      sent.emplace_back(fmt::format("a.B/C{}", count), body);
      wire += framed_request(random, sent.back().first, body);
    }
    std::vector<std::pair<std::string, std::string>> received;
    std::optional<http1::RequestReader> reader(std::in_place, kLargestBody);
    Buffer input;
    for (std::string_view rest = wire; !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + random() % (1U << round % 12));
      input.append(piece);
      rest.remove_prefix(piece.size());
      for (std::size_t before = 0; std::exchange(before, input.size()) != input.size();) {
        const auto fault = reader->read(input);
        ASSERT_FALSE(fault) << round << ": " << fault->error.message();
        if (!reader->is_done()) continue;
        received.emplace_back(reader->head().method, reader->body());
        reader.emplace(kLargestBody);
      }
    }
    ASSERT_TRUE(received == sent && input.empty()) << round;
  }
}

TEST(GrpcTimeout, IsReadInEveryUnitWithoutOverflow) {
  const std::map<std::string, Duration> legal{{"7n", 7ns},
                                              {"7u", 7us},
                                              {"7m", 7ms},
                                              {"00000007S", 7s},
                                              {"7M", 7min},
                                              {"7H", 7h},
                                              {"0n", 0s},
                                              {"99999999S", 99'999'999s},
                                              {"99999999M", kLongestWait},
                                              {"99999999H", kLongestWait}};
  for (const auto& [text, timeout] : legal) EXPECT_EQ(web::parse_grpc_timeout(text), timeout) << text;
  for (const char* text : {"", "S", "7", "7s", "-7S", "+7S", "1.5S", "123456789n", "7 S"}) {
    EXPECT_FALSE(web::parse_grpc_timeout(text)) << text;
  }
  EXPECT_EQ(web::parse_connect_timeout("9999999999"), 9'999'999'999ms);
  EXPECT_FALSE(web::parse_connect_timeout("10000000000"));
}

TEST(GrpcTimeout, IsWrittenInEightDigitsAndNeverShortened) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 5000; ++round) {
    const Duration timeout =
        std::min(Duration(static_cast<Duration::rep>(random() >> (1 + round % 63))), kLongestWait);
    const auto read = web::parse_grpc_timeout(web::format_grpc_timeout(timeout));
    ASSERT_TRUE(read && *read >= timeout && *read - timeout <= timeout / 10'000) << timeout.count();
  }
}

TEST(Base64, IsWrittenUnpaddedAndReadEitherWay) {
  EXPECT_EQ(to_base64("\xab\xab"), "q6s");
  std::minstd_rand random(1);
  for (std::size_t size = 0; size < 200; ++size) {
    const std::string bytes = random_bytes(random, size);
    const std::string text = to_base64(bytes);
    EXPECT_EQ(from_base64(text), bytes);
    EXPECT_EQ(from_base64(text + std::string((4 - text.size() % 4) % 4, '=')), bytes);
  }
  for (const char* text : {"a", "a=bc", "ab c", "ab-_"}) EXPECT_FALSE(from_base64(text)) << text;
}

TEST(Headers, ContentTypesAndEncodingsAreReadAsPeopleTypeThem) {
  for (const char* json : {"application/json", "Application/JSON", "application/json; charset=UTF-8",
                           "application/json;charset=\"utf-8\""}) {
    EXPECT_EQ(web::parse_content_type(json), web::ContentType::json) << json;
  }
  EXPECT_EQ(web::parse_content_type("application/grpc+proto"), web::ContentType::grpc);
  for (const char* other :
       {"application/json; charset=utf-16", "application/grpc-web", "application/grpc+json", "text/plain"}) {
    EXPECT_EQ(web::parse_content_type(other), web::ContentType::unknown) << other;
  }
  for (const char* list : {"gzip", "identity, deflate,gzip", "br;q=0, gzip;q=0.5"}) {
    EXPECT_TRUE(web::accepts_gzip(list)) << list;
  }
  for (const char* list : {"", "identity", "gzip;q=0, br;q=1", "gzip; q=0.0"}) {
    EXPECT_FALSE(web::accepts_gzip(list)) << list;
  }
}

TEST(Headers, OnlyGzipItselfIsGzip) {
  for (const char* list : {"stream-gzip", "gzip2", "identity, pgzip"}) {
    EXPECT_FALSE(web::accepts_gzip(list)) << list;
  }
  EXPECT_TRUE(web::accepts_gzip("pgzip;q=0 , gzip ;q=1"));
}

TEST(Headers, APlainCallerReadsWhatItPrefersOrElseWhatItWrites) {
  const auto reads_gzip = [](const std::vector<web::Header>& headers) {
    web::RequestHead head;
    for (const auto& [name, value] : headers) head.add(name, value);
    return head.reads_gzip();
  };
  EXPECT_FALSE(reads_gzip({}));
  EXPECT_TRUE(reads_gzip({{"content-encoding", "gzip"}}));
  EXPECT_FALSE(reads_gzip({{"accept-encoding", "br"}, {"content-encoding", "gzip"}}));
  EXPECT_FALSE(reads_gzip({{"accept-encoding", "identity, gzip"}}));
  EXPECT_TRUE(reads_gzip({{"accept-encoding", "br, gzip, identity"}}));
  EXPECT_TRUE(reads_gzip({{"accept-encoding", "identity;q=0, gzip"}}));
}

TEST(Headers, JoinedBinaryValuesAreSplitWithTheEmptyOnesKept) {
  web::MetadataReader reader;
  reader.add("a-bin", ",YQ, ,Yg==,");
  reader.add("a-bin", "");
  const auto extras = reader.take(false);
  std::vector<std::string> values;
  for (const auto& [key, value] : (*extras)->metadata.entries()) values.push_back(value);
  EXPECT_THAT(values, ElementsAre("", "a", "", "b", "", ""));
}

TEST(Headers, EachJoinedValueCountsWithItsNameBeforeItIsKept) {
  web::MetadataReader reader;
  reader.add(fmt::format("{:a<1000}-bin", ""),
             fmt::to_string(fmt::join(std::vector<std::string>(100, "YQ"), ",")));
  EXPECT_THAT(reader.take(false), Fails(Code::resource_exhausted, "the headers are over the limit"));
}

TEST(GrpcText, SurvivesWhateverItHoldsAndIsCutBetweenCharacters) {
  EXPECT_EQ(grpc::encode_text(" 50% off\n\xc3\xa9 "), "%2050%25 off%0A%C3%A9%20");
  EXPECT_EQ(grpc::decode_text("100% %zz %4"), "100% %zz %4");
  std::minstd_rand random(1);
  for (std::size_t size = 0; size < 300; ++size) {
    const std::string text = random_bytes(random, size);
    EXPECT_EQ(grpc::decode_text(grpc::encode_text(text)), text);
  }
  for (std::size_t lead = 0; lead < 20; ++lead) {
    std::string text(lead, 'x');
    while (text.size() < 20'000) text += "\xe2\x98\xba ";
    const std::string encoded = grpc::encode_text(text);
    const std::string cut = grpc::decode_text(encoded);
    EXPECT_TRUE(encoded.size() <= 4096 && encoded.size() > 4000 && !encoded.ends_with(' '));
    EXPECT_TRUE(text.starts_with(cut) && valid_utf8(cut) == cut);
  }
}

TEST(GrpcInbox, TakesBytesFromItsOwnRoomAndMakesLittleForALengthThatIsOnlyDeclared) {
  grpc::Inbox inbox;
  inbox.append(std::string_view("\0\0\4\0\0a", 6));
  ASSERT_EQ(inbox.prefix()->size, 256U << 10);
  inbox.make_room();
  const std::span<char> room = inbox.room(256 << 10);
  EXPECT_LE(room.size(), 32U << 10);
  room[0] = 'b';
  inbox.append({room.data(), 1});
  EXPECT_EQ(inbox.unread(), "ab");
}

TEST(GrpcInbox, GivesTheSameMessagesWhereverTheBytesAreSplit) {
  std::minstd_rand random(1);
  for (const unsigned longest : {1U, 3U, 9U, 200U, 4096U}) {
    std::vector<std::string> sent;
    WriteQueue wire(WriteQueue::Start::small);
    for (int count = 0; count < 300; ++count) {
      sent.push_back(random_bytes(random, random() % std::min(1U << count % 17, 300 * longest)));
      grpc::append_message(wire, Buffer::copy_of(sent.back()), false);
    }
    grpc::Inbox inbox;
    std::vector<std::string> received;
    while (!wire.empty()) {
      WriteQueue piece;
      wire.move_to(piece, std::min<std::size_t>(wire.size(), 1 + random() % longest));
      std::array<std::string_view, 4> parts;
      for (const std::string_view part : piece.peek(parts)) inbox.append(part);
      while (inbox.prefix() && inbox.is_whole()) received.emplace_back(inbox.take());
    }
    EXPECT_TRUE(received == sent && inbox.empty()) << longest;
  }
}

TEST(Json, WhatProtobufWouldMisreadOrLabourOverIsRefusedFirst) {
  namespace pb = google::protobuf;
  const pb::Descriptor& plain = *pb::Type::descriptor()->FindFieldByName("source_context")->message_type();
  const auto refused = [](const char* text) { return Fails(Code::invalid_argument, text); };
  const auto nested = [](std::size_t depth) { return std::string(depth, '[').append(depth, ']'); };
  EXPECT_THAT(web::from_json(nested(40), *pb::ListValue::descriptor()), Succeeds());
  EXPECT_THAT(web::from_json(nested(200'000), *pb::ListValue::descriptor()), refused("nested over 64 deep"));
  EXPECT_THAT(web::from_json("[1, null, [2]]", *pb::ListValue::descriptor()), Succeeds());
  for (const char* text : {R"({"path": [1, null]})", R"({"path": [[1], [2]]})"}) {
    EXPECT_THAT(web::from_json(text, *pb::SourceCodeInfo::Location::descriptor()),
                refused("a null or another list"));
  }
  EXPECT_THAT(web::from_json("{'fileName': 'a'}", plain), refused("double quotes"));
  EXPECT_THAT(web::from_json(R"({"fileName": "[[['\"\\\u00e9\/ null"})", plain), Succeeds());
  for (const char* opening : {"(", R"(\u0028)", R"(([\")\"])"}) {
    std::string bomb = fmt::format(R"("{:a<30000}{})", "", opening);
    while (bomb.size() < 90'000) bomb += ",b";
    bomb += ")\"";
    EXPECT_THAT(web::from_json(bomb, *pb::FieldMask::descriptor()), refused("would expand")) << opening;
    EXPECT_THAT(web::from_json(fmt::format(R"({{"fileName": {}}})", bomb), plain), Succeeds());
  }
}

TEST(Json, AMistakeIsPlacedAndNoValueIsQuoted) {
  namespace pb = google::protobuf;
  const pb::Descriptor* field = pb::Field::descriptor();
  const std::vector<std::tuple<const char*, const pb::Descriptor*, const char*>> mistakes{
      {R"({"name": "hunter2" "number": 1})", field, "near byte 19"},
      {"{\n\"name\": \"hunter2\"\n\"number\": 1\n}", field, "near byte 20"},
      {"password=hunter2", field, "near byte 0"},
      {R"({"number": "hunter2"})", field, "(number): invalid value"},
      {R"({"number": "a: Cannot find field for type hunter2"})", field, "(number): invalid value"},
      {R"({"kind": "hunter2"})", field,
       GOOGLE_PROTOBUF_VERSION < 4022000 ? "(kind): invalid value" : "unknown enum value"},
      {R"("hunter2")", pb::Timestamp::descriptor(), "invalid value"},
      {R"({"hunter2": 1, "hunter2": 2})", pb::Struct::descriptor(), "a map has the same key twice"}};
  for (const auto& [text, type, place] : mistakes) {
    const auto outcome = web::from_json(text, *type);
    ASSERT_FALSE(outcome) << text;
    EXPECT_THAT(outcome.error().message(), ::testing::AllOf(HasSubstr(place), Not(HasSubstr("hunter2"))));
  }
}

TEST(TlsContext, KeepsASystemsStricterLeastVersion) {
  const auto least_version = [] {
    return SSL_CTX_ctrl(tls::make_context({}, {})->get(), SSL_CTRL_GET_MIN_PROTO_VERSION, 0, nullptr);
  };
  EXPECT_GE(least_version(), TLS1_2_VERSION);
  const Scratch files;
  const std::string policy = files.write(
      "openssl.cnf",
      "openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n[c]\nMinProtocol = TLSv1.3\n");
  ASSERT_EQ(CONF_modules_load_file(policy.c_str(), nullptr, 0), 1);
  EXPECT_EQ(least_version(), TLS1_3_VERSION);
  CONF_modules_finish();
}

TEST(ServerNames, AnInterfacesOwnWinsOverTheCommonOne) {
  const auto names = tls::ServerNames::parse(" all.example , demo.Greeter = greeter.example");
  EXPECT_EQ(names->find("demo.Greeter"), "greeter.example");
  EXPECT_EQ(names->find("shop.Orders"), "all.example");
  EXPECT_THAT(tls::ServerNames::parse("a,b"), Fails(Code::invalid_argument, "a second name"));
  for (const char* text : {"demo.Greeter=", ".example", "*.example"}) {
    EXPECT_THAT(tls::ServerNames::parse(text), Fails(Code::invalid_argument, "is not a name"));
  }
}

TEST(Gzip, SeveralMembersAreOneMessageWithinOneLimit) {
  const std::string first(50'000, 'a');
  const std::string members =
      fmt::format("{}{}{}", detail::gzip(first).view(), detail::gzip("").view(), detail::gzip("b").view());
  EXPECT_EQ(*detail::gunzip({members}, 50'001), first + "b");
  EXPECT_EQ(detail::gunzip({members}, 50'000).error().code(), Code::resource_exhausted);
}

}  // namespace
}  // namespace roost::test
