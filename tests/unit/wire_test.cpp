#include <deque>
#include <map>

#include "base/random.h"
#include "call/intake.h"
#include "support/eventually.h"
#include "support/matchers.h"
#include "support/sockets.h"
#include "wire/call_table.h"
#include "wire/keepalive.h"
#include "wire/oneway_credit.h"
#include "wire/outbox.h"

namespace roost::test {
namespace {

using namespace std::string_literals;
using wire::Frame;
using wire::FrameDecoder;
using wire::FrameType;

constexpr std::size_t kLimit = std::size_t{1} << 20;

// Feeds `bytes` in pieces of the sizes that `piece` gives, and writes each frame out again.
std::vector<std::string> decode(FrameDecoder& decoder, std::string_view bytes, auto piece) {
  std::vector<std::string> frames;
  while (!bytes.empty() && decoder.violation().empty()) {
    const std::span<char> room = decoder.prepare();
    const std::size_t count = bytes.copy(room.data(), std::min<std::size_t>(room.size(), piece()));
    bytes.remove_prefix(count);
    decoder.commit(count);
    while (const Frame* frame = decoder.next()) frames.push_back(frame_bytes(*frame));
    decoder.release();
  }
  return frames;
}

std::string violation_in(std::string_view bytes, std::uint32_t features = 0) {
  FrameDecoder decoder;
  decoder.allow(features, kLimit);
  decode(decoder, bytes, [] { return kLimit; });
  return decoder.violation();
}

std::string with_length(std::string frame, const std::string& length) { return frame.replace(4, 4, length); }

TEST(Frames, HaveTheDocumentedBytes) {
  EXPECT_EQ(hello_bytes(true), "\x1e\x01\x01\x01\x08\0\0\0\0\0\0\0\0\0\0\0"s + "\0\0\0\0\0\0\0\x04"s);
  EXPECT_EQ(request_bytes(3, "a.B/C", "hi", 1ms), "\x1e\x01\x02\0\x2a\0\0\0\x03\0\0\0\0\0\0\0"s +
                                                      "\xe8\x03\0\0\0\0\0\0"s + std::string(25, '\0') +
                                                      "\x05\0"s + "a.B/Chi");
  EXPECT_EQ(wire::Head::request({}, {{1, 2}, 3, 9, Span::kSampled}, "").fields().substr(8, 25),
            "\x01\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0\x03\0\0\0\0\0\0\0\x01"s);
  EXPECT_EQ(reply_bytes(3, "hi"), "\x1e\x01\x03\0\x05\0\0\0\x03\0\0\0\0\0\0\0"s + "\0\x02\0hi"s);
  EXPECT_EQ(failure_bytes(3, Error(Code::unavailable, "no", Execution::did_not_run, Cause::draining)),
            "\x1e\x01\x03\0\x05\0\0\0\x03\0\0\0\0\0\0\0"s + "\x0e\0\x01no"s);
}

TEST(Frames, ARequestIsReadWithItsSectionsApart) {
  const std::string body =
      "\xe8\x03\0\0\0\0\0\0"s + std::string(25, '\0') + "\x03\0a/b\x06\0\0\0\x01\0k\x01\0v\x02\0\0\0bodyat"s;
  const auto read = [](std::string_view bytes) {
    const Frame frame{FrameType::request, wire::flag::kMetadata | wire::flag::kAttachment, 1, bytes};
    const auto request = wire::read_request(frame);
    return request ? wire::read_sections(frame, request->rest) : std::nullopt;
  };
  EXPECT_EQ(wire::read_request({FrameType::request, 0, 1, body})->timeout, 1ms);
  EXPECT_EQ(wire::read_request({FrameType::request, 0, 1, body})->method, "a/b");
  EXPECT_EQ(read(body)->metadata.get("k"), "v");
  EXPECT_EQ(read(body)->attachment_size, 2U);
  EXPECT_EQ(read(body)->rest, "bodyat");
  for (std::size_t size = 0; size < body.find("body"); ++size) {
    EXPECT_FALSE(read(std::string_view(body).substr(0, size))) << size;
  }
}

TEST(Frames, AHugeTimeoutSaturates) {
  const std::string body = std::string(8, '\xff') + std::string(27, '\0');
  EXPECT_EQ(wire::read_request({FrameType::request, 0, 1, body})->timeout, kLongestWait);
}

TEST(Frames, AResponseCannotClaimACauseThatOnlyTheCallerKnows) {
  EXPECT_EQ(wire::read_response({FrameType::response, 0, 1, "\x0e\0\x03"s})->cause, Cause::other);
  EXPECT_FALSE(wire::read_response({FrameType::response, 0, 1, "\x0e\x03\0"s}));
}

TEST(FrameDecoder, GivesTheSameFramesWhereverTheStreamIsCut) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<std::string> frames;
    std::string stream;
    for (wire::CallId id = 1; id < 12; ++id) {
      std::string body(random() % (random() % 8 == 0 ? 200'000 : 60), '\0');
      std::generate(body.begin(), body.end(), [&] { return static_cast<char>(random()); });
      stream += frames.emplace_back(frame_bytes({FrameType::response, 0, id, body}));
    }
    FrameDecoder decoder;
    decoder.allow(0, kLimit);
    const std::size_t longest = round % 10 == 0 ? 7 : 100'000;
    ASSERT_TRUE(decode(decoder, stream, [&] { return 1 + random() % longest; }) == frames) << round;
  }
}

TEST(FrameDecoder, NamesEachViolation) {
  const std::string request = frame_bytes({FrameType::request, 0, 1, {}});
  EXPECT_EQ(violation_in("G"), "not the Roost protocol: a frame begins with byte 0x47");
  EXPECT_EQ(violation_in("\x1e\x02"), "wrong protocol version 2: only version 1 is spoken");
  EXPECT_EQ(violation_in(frame_bytes({static_cast<FrameType>(11), 0, 0, {}})),
            "malformed frame: unknown type 11");
  EXPECT_EQ(violation_in(frame_bytes({FrameType::cancel, 0x80, 0, {}})),
            "malformed CANCEL frame: flags 0x80");
  EXPECT_EQ(violation_in(with_length(request, "\xff\xff\xff\xff")),
            "oversized REQUEST frame: 4294967295 bytes, and the limit is 2129920");
  EXPECT_THAT(violation_in(with_length(frame_bytes({FrameType::ping, 0, 0, {}}), "\x01\x10\0\0"s)),
              HasSubstr("oversized PING"));
}

TEST(FrameDecoder, MakesNoRoomForALengthThatItRefuses) {
  const std::string header = with_length(frame_bytes({FrameType::request, 0, 1, {}}), "\0\0\x10\0"s);
  const BufferPool pool;
  {
    FrameDecoder decoder;  // Before the handshake, even a legal message is too much.
    decode(decoder, header, [] { return kLimit; });
    EXPECT_THAT(decoder.violation(), HasSubstr("oversized"));
    decoder.prepare();
  }
  EXPECT_LT(pool.kept_bytes(), std::size_t{65} << 10);
}

TEST(FrameDecoder, TakesOptionalFramesOnlyOnceTheirFeatureIsNegotiated) {
  namespace feature = wire::feature;
  namespace flag = wire::flag;
  const std::string chunk(wire::kLargestEnvelope, 'x');
  const std::vector<std::pair<Frame, std::uint32_t>> cases{
      {{FrameType::request, flag::kOneway, 1, {}}, feature::kOneway},
      {{FrameType::request, flag::kStream, 1, {}}, feature::kStreams},
      {{FrameType::message, flag::kEnd, 1, {}}, feature::kStreams},

      {{FrameType::response, flag::kGzip, 1, {}}, feature::kGzip},
      {{FrameType::response, flag::kMore, 1, chunk}, feature::kChunks}};
  for (const auto& [frame, needed] : cases) {
    EXPECT_THAT(violation_in(frame_bytes(frame), ~needed), HasSubstr("not negotiated"));
    EXPECT_EQ(violation_in(frame_bytes(frame), needed), "");
  }
}

TEST(FrameDecoder, DamagedStreamsNeverYieldBytesThatWereNotSent) {
  Random random(2);
  const std::string clean = hello_bytes(false) + request_bytes(1, "a.B/C", "hello") + reply_bytes(1, "world");
  for (int round = 0; round < 20'000; ++round) {
    std::string stream = clean;
    stream[random() % stream.size()] = static_cast<char>(random());
    FrameDecoder decoder;
    decoder.allow(0, kLimit);
    std::string accepted;
    for (const std::string& frame : decode(decoder, stream, [&] { return 1 + random() % 40; })) {
      accepted += frame;
    }
    ASSERT_TRUE(stream.starts_with(accepted)) << round;
  }
}

TEST(FrameDecoder, RefusesChunksThatAreOutOfTurnTinyOrTooMany) {
  const std::string body(wire::kLargestEnvelope, 'x');
  const std::string first = frame_bytes({FrameType::request, wire::flag::kMore, 1, body});
  const auto violation = [](const std::string& bytes) { return violation_in(bytes, wire::feature::kAll); };
  EXPECT_THAT(violation(frame_bytes({FrameType::chunk, 0, 1, body})), HasSubstr("out of turn"));
  EXPECT_THAT(violation(first + frame_bytes({FrameType::chunk, 0, 3, body})), HasSubstr("out of turn"));
  EXPECT_THAT(violation(first + first), HasSubstr("out of turn"));
  EXPECT_EQ(violation(first + frame_bytes({FrameType::cancel, 0, 1, {}}) + first), "");
  EXPECT_THAT(violation(first + frame_bytes({FrameType::chunk, wire::flag::kMore, 1, "x"})),
              HasSubstr("only 1 bytes"));
  std::string endless = first;
  while (endless.size() < 3 * kLimit) endless += frame_bytes({FrameType::chunk, wire::flag::kMore, 1, body});
  EXPECT_THAT(violation(endless), HasSubstr("its chunks come to over"));
}

TEST(FrameDecoder, KeepsLittleForPartOfASmallFrameAndThenReadsAsMuchAsEver) {
  FrameDecoder decoder;
  decoder.allow(0, kLimit);
  decode(decoder, frame_bytes({FrameType::request, 0, 1, std::string(100, 'x')}).substr(0, 100),
         [] { return kLimit; });
  EXPECT_EQ(decoder.unfinished(), 100U);
  EXPECT_GT(decoder.prepare().size(), 60'000U);
}

TEST(FrameDecoder, ASmallChunkDoesNotKeepALargeFramesBlockAlive) {
  const BufferPool pool;
  FrameDecoder decoder;
  decoder.allow(wire::feature::kAll, kLimit);
  decode(
      decoder,
      frame_bytes({FrameType::request, 0, 1, std::string(kLimit, 'x')}) +
          frame_bytes({FrameType::request, wire::flag::kMore, 3, std::string(wire::kLargestEnvelope, 'x')}),
      [] { return kLimit; });
  EXPECT_EQ(decoder.unfinished(), wire::kLargestEnvelope);
  EXPECT_GT(pool.kept_bytes(), 2 * kLimit);
}

TEST(Intake, AtTheLimitOnlySmallPartsMayGrowAndAQuarterPastItNone) {
  MemoryBudget budget(4 << 20);
  MemoryBudget::Share others(&budget);
  Intake intake(&budget);
  EXPECT_TRUE(intake.count(1 << 20));
  others.set(3 << 20);
  EXPECT_TRUE(intake.count(1 << 20));
  EXPECT_FALSE(intake.count(2 << 20));
  others.set(4 << 20);
  EXPECT_TRUE(intake.count(0));
  EXPECT_TRUE(intake.count(64 << 10));
  others.set(5 << 20);
  EXPECT_FALSE(intake.count(65 << 10));
  EXPECT_TRUE(intake.count(100));
  EXPECT_EQ(budget.used(), 5U << 20);
}

TEST(Outbox, LetsSmallFramesPassALargeOneAndKeepsEachCallInOrder) {
  Random random(6);
  WriteQueue ready;
  wire::Outbox outbox(ready);
  outbox.allow_chunks(true);
  FrameDecoder decoder;
  decoder.allow(wire::feature::kAll, kLimit);
  std::map<wire::CallId, std::vector<std::string>> sent;
  std::map<wire::CallId, std::vector<std::string>> received;
  int passed = 0;
  for (int step = 0; step < 600 || outbox.unsent() != 0; ++step) {
    if (step < 600) {
      const wire::CallId id = random() % 8;
      const Buffer message = Buffer::copy_of(
          sent[id].emplace_back(random() % (random() % 10 == 0 ? kLimit : 50), static_cast<char>(step)));
      outbox.add({FrameType::message, 0, id, {}, &message});
    }
    if (outbox.has_backlog() && random() % 2 == 0) outbox.advance();
    while (!ready.empty()) {
      std::array<std::string_view, 1> view;
      const std::span<char> room = decoder.prepare();
      const std::size_t count = ready.peek(view).front().copy(room.data(), room.size());
      ready.consume(count);
      decoder.commit(count);
      while (const Frame* frame = decoder.next()) {
        received[frame->id].push_back(frame->whole != nullptr ? *frame->whole->to_string()
                                                              : std::string(frame->body));
        passed += decoder.joining() ? 1 : 0;
      }
    }
  }
  EXPECT_TRUE(received == sent);
  EXPECT_GT(passed, 20);
}

TEST(CallTable, GivesEachCallOutOnceEvenWhenOneEndingCausesAnother) {
  wire::CallTable<int> table;
  std::array calls{0, 1, 2, 3};
  for (int& call : calls) table.add(static_cast<wire::CallId>(call), call);
  EXPECT_EQ(table.take(1), &calls[1]);
  EXPECT_EQ(table.take(1), nullptr);

  std::vector<int> ended;
  table.end_all([&](int call) {
    ended.push_back(call);
    table.take(2);
  });
  EXPECT_THAT(ended, ElementsAre(0, 3));
}

TEST(CallTable, AgreesWithAMapWhateverTheIdsAndTheOrderOfEndings) {
  std::minstd_rand random(1);
  wire::CallTable<int> table;
  std::map<wire::CallId, int> model;
  for (int step = 0; step < 20'000; ++step) {
    const wire::CallId id = random() % 300 * (step % 2 == 0 ? 2 : 1024);
    const auto known = model.find(id);
    if (known == model.end()) {
      ASSERT_EQ(table.take(id), nullptr);
      table.add(id, model[id]);
    } else {
      ASSERT_EQ(table.take(id), &known->second);
      model.erase(known);
    }
  }
  std::size_t ended = 0;
  table.end_all([&ended](int /*call*/) { ++ended; });
  EXPECT_EQ(ended, model.size());
  EXPECT_TRUE(table.empty());
}

TEST(CallTable, KeepsCallsApartWhereTheirIdsWrapAround) {
  wire::CallTable<int> table;
  std::array<int, 20> calls{};
  const auto id_of = [](std::size_t index) {
    return std::numeric_limits<wire::CallId>::max() - 18 + 2 * index;
  };
  for (std::size_t index = 0; index < calls.size(); ++index) table.add(id_of(index), calls.at(index));
  for (std::size_t index = 0; index < calls.size(); ++index) {
    EXPECT_EQ(table.take(id_of(index) + (wire::CallId{1} << 32)), nullptr);
    EXPECT_EQ(table.take(id_of(index)), &calls.at(index));
  }
}

TEST(OnewayLedger, GivesCreditBackInBatchesButNeverLeavesASenderWaitingForIt) {
  constexpr std::size_t kMebibyte = 1 << 20;
  wire::OnewayLedger ledger;
  ASSERT_TRUE(ledger.arrived(kMebibyte));
  ledger.finished(kMebibyte);
  EXPECT_EQ(ledger.take_due(), 0U);
  ASSERT_TRUE(ledger.arrived(31 * kMebibyte));
  EXPECT_EQ(ledger.take_due(), kMebibyte);
  ASSERT_TRUE(ledger.arrived(kMebibyte));
  EXPECT_FALSE(ledger.arrived(1));
}

using Action = wire::Keepalive::Action;
TEST(OnewayLedger, BoundsWhatIsUnfinishedAndNeverStallsWhateverTheSizesAndDelays) {
  Random random(7);
  for (int round = 0; round < 50; ++round) {
    wire::OnewayCredit credit;
    wire::OnewayLedger ledger;
    std::deque<std::size_t> travelling;
    std::deque<std::size_t> running;
    std::deque<std::uint32_t> returning;
    std::size_t unfinished = 0;
    const std::size_t largest = std::size_t{1} << (20 + round % 6);
    const auto take = [](auto& queue, std::size_t index = 0) {
      std::swap(queue.front(), queue[index]);
      const auto taken = queue.front();
      queue.pop_front();
      return taken;
    };
    for (int step = 0; step < 4000; ++step) {
      const std::size_t event = random.below(4);
      if (event == 0 && credit.any_left()) {
        ASSERT_LT(unfinished, wire::kOnewayWindow) << round;
        credit.spend(travelling.emplace_back(1 + random.below(largest)));
        unfinished += travelling.back();
      } else if (event == 1 && !travelling.empty()) {
        ASSERT_TRUE(ledger.arrived(running.emplace_back(take(travelling)))) << round;
      } else if (event == 2 && !running.empty() && random.below(3) == 0) {
        const std::size_t cost = take(running, random.below(running.size()));
        ledger.finished(cost);
        unfinished -= cost;
      } else if (event == 3 && !returning.empty()) {
        credit.add(take(returning));
      }
      if (const std::uint32_t due = ledger.take_due(); due != 0) returning.push_back(due);
      if (travelling.empty() && returning.empty()) {
        ASSERT_EQ(credit.any_left(), unfinished < wire::kOnewayWindow) << round;
      }
    }
  }
}

constexpr TimePoint kOpened{};

TEST(Keepalive, PingsAfterSilenceAndThenGivesUp) {
  wire::Keepalive keepalive(10s, 5s);
  keepalive.heard(kOpened);
  EXPECT_EQ(keepalive.check(kOpened + 9s), Action::wait);
  EXPECT_EQ(keepalive.check(kOpened + 10s), Action::ping);
  EXPECT_EQ(keepalive.wake_at(kOpened + 10s), kOpened + 15s);
  EXPECT_EQ(keepalive.check(kOpened + 14s), Action::wait);
  EXPECT_EQ(keepalive.check(kOpened + 15s), Action::give_up);
}

TEST(Keepalive, AnySignOfLifeStartsItOverAndItsOwnPauseCostsThePeerNothing) {
  wire::Keepalive keepalive(10s, 5s);
  keepalive.heard(kOpened);
  EXPECT_EQ(keepalive.check(kOpened + 1h), Action::ping);
  keepalive.heard(kOpened + 1h + 4s);
  EXPECT_EQ(keepalive.check(kOpened + 1h + 13s), Action::wait);
  EXPECT_EQ(keepalive.check(kOpened + 1h + 14s), Action::ping);
}

}  // namespace
}  // namespace roost::test
