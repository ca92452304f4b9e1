#include <array>

#include "base/random.h"
#include "base/text.h"
#include "base/write_queue.h"
#include "roost/base/endpoint.h"
#include "roost/base/time.h"
#include "support/captured_log.h"
#include "support/eventually.h"
#include "support/matchers.h"
#include "support/scratch.h"

namespace roost::test {
namespace {

TEST(Duration, ReadsEachUnitHoweverItIsTyped) {
  EXPECT_EQ(*parse_duration("250us"), 250us);
  EXPECT_EQ(*parse_duration("300ms"), 300ms);
  EXPECT_EQ(*parse_duration("1.5s"), 1500ms);
  EXPECT_EQ(*parse_duration(" 5 M\r\n"), 5min);
  EXPECT_EQ(*parse_duration("2h"), 2h);
  EXPECT_EQ(*parse_duration("0s"), 0s);
  EXPECT_EQ(*parse_duration("99999999999999999999h"), kLongestWait);
}

TEST(Duration, RefusesAMissingUnitOrAStrangeNumber) {
  for (const char* text : {"", "10", "s", "-1s", "1d", "infs", "nans", "1e3s", "1,5s", "1s2ms"}) {
    EXPECT_THAT(parse_duration(text), Fails(Code::invalid_argument, "a number and a unit")) << text;
  }
}

TEST(Duration, IsWrittenAsItWouldBeTyped) {
  for (const char* text : {"0s", "50us", "1.5ms", "1.5s", "90s", "5m", "2h"}) {
    EXPECT_EQ(format_duration(*parse_duration(text)), text);
  }
}

TEST(Duration, SaturatesInsteadOfOverflowing) {
  EXPECT_EQ(clamp_wait(std::chrono::hours::max()), kLongestWait);
  EXPECT_EQ(clamp_wait(std::chrono::hours::min()), 0s);
  EXPECT_EQ(clamp_wait(3ms), 3ms);
}

TEST(Endpoint, SurvivesARoundTrip) {
  for (const char* text : {"127.0.0.1:7000", "[::1]:1", "[fe80::1%eth0]:65535", "db-1.example.org:80"}) {
    EXPECT_EQ(Endpoint::parse(text)->to_string(), text);
  }
  EXPECT_EQ(*Endpoint::parse("[::1]:80"), Endpoint("::1", 80));
  EXPECT_EQ(*Endpoint::parse(" Host ", 2181), Endpoint("host", 2181));
  EXPECT_EQ(*Endpoint::parse("[::1]", 2181), Endpoint("::1", 2181));
}

TEST(Endpoint, SaysWhatIsWrong) {
  EXPECT_THAT(Endpoint::parse("::1:80"), Fails(Code::invalid_argument, "in brackets"));
  for (const char* text : {"host", "host:", "host:65536", "host:-1", "host:8o", "[::1]80"}) {
    EXPECT_THAT(Endpoint::parse(text), Fails(Code::invalid_argument, "needs a port")) << text;
  }
  for (const char* text : {"", ":80", "a/b:80", "a b:80"}) {
    EXPECT_THAT(Endpoint::parse(text), Fails(Code::invalid_argument, "write host:port")) << text;
  }
  for (const char* text : {"[", "[]:80", "[::1:80", "[zz]:80", "[::1%a/b]:80"}) {
    EXPECT_THAT(Endpoint::parse(text), Fails(Code::invalid_argument, "bad IPv6")) << text;
  }
}

TEST(Endpoint, ListsIgnoreSpacesEmptyItemsAndRepeats) {
  EXPECT_THAT(*Endpoint::parse_list(" a:1 , ,b:2,A:1,"), ElementsAre(Endpoint("a", 1), Endpoint("b", 2)));
  EXPECT_THAT(Endpoint::parse_list(" , "), Fails(Code::invalid_argument, "empty"));
  EXPECT_THAT(Endpoint::parse_list("a:0"), Fails(Code::invalid_argument, "port 0"));
}

TEST(Error, ReadsAsOneLineWithItsAttempts) {
  const Error error =
      Error(Code::deadline_exceeded, "timed\nout", Execution::may_have_run)
          .with_call({"a.B/C",
                      {{"h:1", Code::unavailable, Execution::did_not_run, "refused", 1ms},
                       {"h:2", Code::deadline_exceeded, Execution::may_have_run, "timed\nout", 299ms}}});
  EXPECT_EQ(fmt::format("{}", error),
            "DEADLINE_EXCEEDED a.B/C: timed\\x0aout (handler may have run); #1 h:1 after 1ms: refused; #2 "
            "h:2 after 299ms");
}

TEST(Error, IsNeverOk) {
  EXPECT_EQ(Error(Code::ok, "").code(), Code::unknown);
  EXPECT_EQ(Error(static_cast<Code>(99), "").code(), Code::unknown);
}

TEST(Result, ASuccessHasNoErrorToGive) {
  EXPECT_THROW(static_cast<void>(Result<int>(1).error()), std::exception);
  EXPECT_THROW(static_cast<void>(Status().error()), std::logic_error);
}

TEST(Status, AFailureStaysOneWhenItIsMovedFrom) {
  std::array<Status, 2> failures{not_found("a"), not_found("b")};
  Status taken(std::move(failures[0]));
  taken = std::move(failures[1]);
  EXPECT_EQ(taken.error().message(), "b");
  EXPECT_FALSE(failures[0].ok() || failures[1].ok());
}

TEST(Rare, CopiesShareAValueUntilOneChangesItAndTheLastFreesIt) {
  const auto counted = std::make_shared<int>();
  detail::Rare<std::shared_ptr<int>> first;
  EXPECT_EQ(first.get(), nullptr);
  first.emplace(counted);
  auto second = first;
  EXPECT_EQ(second.get(), first.get());
  second.unshare().reset();
  EXPECT_EQ(*first, counted);
  EXPECT_EQ(*second, nullptr);
  first.reset();
  EXPECT_EQ(counted.use_count(), 1);
}

TEST(Result, ThrowsItsErrorInsteadOfGivingAMissingValue) {
  const Result<int> failed = not_found("nothing here");
  EXPECT_THAT([&] { return *failed; },
              ::testing::ThrowsMessage<Exception>(HasSubstr("NOT_FOUND: nothing here")));
}

TEST(Log, KeepsOutsideTextOnOneLineAndOutOfTheTerminal) {
  const CapturedLog captured;
  Log({captured.logger()}).warn("peer said {}", "a\r\n\x1b[31m\xc2\x9b{} \xc3\xa9");
  EXPECT_THAT(captured.lines_with("peer"), ElementsAre("peer said a\\x0d\\x0a\\x1b[31m\\u009b{} \xc3\xa9"));
}

TEST(BufferPool, HandsAReleasedBlockToTheNextBufferUpToItsLimit) {
  BufferPool pool;
  const char* first = Buffer(1000).spare().data();
  EXPECT_EQ(pool.kept_bytes(), 1024U);
  EXPECT_EQ(Buffer(1024).spare().data(), first);

  pool.clear();
  std::vector<Buffer> burst(5);
  for (Buffer& buffer : burst) buffer = Buffer(BufferPool::kMostBytes / 4);
  burst.clear();
  EXPECT_EQ(pool.kept_bytes(), BufferPool::kMostBytes);
}

TEST(Buffer, TrimmingKeepsTheContentsAndLetsGoOfASparseBlock) {
  Buffer buffer(1 << 16);
  buffer.append(std::string(2048, 'x'));
  buffer.trim();
  EXPECT_EQ(buffer.weight(), 1U << 15);
  buffer.consume(1);
  buffer.trim();
  EXPECT_EQ(buffer.view(), std::string(2047, 'x'));
  EXPECT_EQ(buffer.weight(), 2047U);
  buffer.consume(2047);
  buffer.trim();
  EXPECT_EQ(buffer.weight(), 0U);
}

TEST(Buffer, ASharedBlockIsNotRecycledUntilItsLastOwnerGoes) {
  const BufferPool pool;
  Buffer original(64);
  original.commit(std::string_view("shared").copy(original.spare().data(), 6));
  Buffer copy = original.share();
  original = Buffer();
  EXPECT_EQ(pool.kept_bytes(), 0U);
  EXPECT_EQ(copy.view(), "shared");
  EXPECT_TRUE(copy.spare().empty());
  copy = Buffer();
  EXPECT_EQ(pool.kept_bytes(), 64U);
}

TEST(Attachment, IsSlicedAndJoinedWithoutCopying) {
  const Attachment first(std::string(100, 'a'));
  Attachment joined = first;
  joined.append(Attachment("bcd")).append(joined);
  EXPECT_EQ(*joined.slice(98, 7).to_string(), "aabcdaa");
  EXPECT_EQ(joined.slice(10, 5).parts().at(0).data, first.parts().at(0).data + 10);
  EXPECT_EQ(joined.slice(204).size(), 2U);
  EXPECT_TRUE(joined.slice(999).empty());
}

TEST(Attachment, OfAFileIsARegionOrSaysWhyNot) {
  const Scratch files;
  const std::string path = files.write("data", "0123456789");
  EXPECT_EQ(*Attachment::from_file(path, 2, 6)->slice(1, 3).to_string(), "345");
  EXPECT_EQ(Attachment::from_file(path, 4)->size(), 6U);
  EXPECT_THAT(Attachment::from_file(path, 4, 7), Fails(Code::out_of_range, "which has 10 bytes"));
  EXPECT_THAT(Attachment::from_file(files.path("absent")), Fails(Code::not_found, "No such file"));
  EXPECT_THAT(Attachment::from_file(files.path()), Fails(Code::invalid_argument, "not a regular file"));
}

TEST(WriteQueue, GivesBackWhatWasQueuedHoweverItIsCut) {
  Random random(7);
  WriteQueue queue;
  std::string queued;
  std::string taken;
  for (int step = 0; step < 2000 || !queue.empty(); ++step) {
    if (step < 2000 && random() % 2 == 0) {
      Buffer bytes(40'000);
      const std::size_t size = random() % (random() % 4 == 0 ? 40'000 : 100);
      std::generate_n(bytes.spare().data(), size, [&] { return static_cast<char>(random()); });
      bytes.commit(size);
      queued += bytes.view();
      queue.append(bytes);
      continue;
    }
    std::array<std::string_view, 3> views;
    std::string ready;
    for (const std::string_view part : queue.peek(views)) ready += part;
    const std::size_t count = random() % (ready.size() + 1);
    taken += ready.substr(0, count);
    queue.consume(count);
  }
  EXPECT_TRUE(taken == queued);
  EXPECT_EQ(queue.consumed(), queued.size());
}

}  // namespace
}  // namespace roost::test
