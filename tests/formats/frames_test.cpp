// What version 1 sends.
#include <boost/algorithm/hex.hpp>
#include <sstream>

#include "call/error_details.h"
#include "daemon/translate.h"
#include "formats/samples.h"
#include "roost/call/codec.h"
#include "wire/frame_decoder.h"

namespace roost::test {
namespace {

using namespace std::string_literals;
using namespace wire::flag;
using ::testing::FieldsAre;
using ::testing::Optional;
using ::testing::Pair;
using wire::FrameType;

std::string bytes_of_section(const std::string& name) {
  const std::string all = sample("frames.txt");
  const std::size_t start = all.find('\n', all.find(fmt::format("[{}]", name)));
  std::istringstream words(all.substr(start, all.find("\n[", start) - start));
  std::string bytes;
  for (std::string word; words >> word;) {
    if (word == "#") {
      std::getline(words, word);
      continue;
    }
    const std::size_t star = word.find('*');
    const std::string part = boost::algorithm::unhex(word.substr(0, star));
    for (int left = star == std::string::npos ? 1 : std::stoi(word.substr(star + 1)); left > 0; --left) {
      bytes += part;
    }
  }
  return bytes;
}

class Version1Frames : public ::testing::Test {
 protected:
  Version1Frames() { decoder_.allow(wire::feature::kAll, std::size_t{1} << 20); }

  // Valid until the next one.
  const wire::Frame& read(const std::string& name, FrameType type, int flags, wire::CallId id) {
    const wire::Frame* frame = nullptr;
    for (const char byte : bytes_of_section(name)) {
      EXPECT_EQ(frame, nullptr) << name << " has ended early";
      decoder_.prepare().front() = byte;
      decoder_.commit(1);
      frame = decoder_.next();
    }
    if (frame == nullptr) throw std::runtime_error(name + " is no frame: " + decoder_.violation());
    EXPECT_EQ(frame->type, type) << name;
    EXPECT_EQ(frame->flags, flags) << name;
    EXPECT_EQ(frame->id, id) << name;
    return *frame;
  }

  template <class Part>
  static Part whole(std::optional<Part> part) {
    if (!part) throw std::runtime_error("its body is malformed");
    return std::move(*part);
  }

  const Span span{{0x4bf92f3577b34da6, 0xa3ce929d0e0e4736}, 0x00f067aa0ba902b7, 0, Span::kSampled};

 private:
  wire::FrameDecoder decoder_;
};

TEST_F(Version1Frames, HellosAreRead) {
  using namespace wire::feature;
  EXPECT_THAT(
      wire::read_hello(read("hello", FrameType::hello, 0, 0)),
      Optional(FieldsAre(wire::feature::kOneway | kStreams | kChunks | wire::feature::kGzip, 16U << 20, 0U)));
  EXPECT_THAT(wire::read_hello(read("hello-answer", FrameType::hello, kAnswer, 0)),
              Optional(FieldsAre(0x17 | kReverseCalls, 4U << 20, instance_mark(kSampleInstance))));
}

TEST_F(Version1Frames, ARequestIsRead) {
  const wire::Frame& frame = read("request", FrameType::request, kMetadata | kAttachment, 0x1'0000'0001);
  const wire::Request request = whole(wire::read_request(frame));
  EXPECT_EQ(request.timeout, 2500ms);
  EXPECT_EQ(request.span, span);
  EXPECT_EQ(request.method, "demo.Greeter/Hello");
  const wire::Sections sections = whole(wire::read_sections(frame, request.rest));
  EXPECT_THAT(sections.metadata.entries(), ElementsAre(Pair("language", "fr"), Pair("key-bin", "\0\xff"s)));
  EXPECT_EQ(sections.attachment_size, 3U);
  EXPECT_EQ(sections.rest, "askraw");
}

TEST_F(Version1Frames, ACompressedOnewayRequestWithoutASpanIsRead) {
  const auto request =
      whole(wire::read_request(read("request-oneway-gzip", FrameType::request, kOneway | kGzip, 3)));
  EXPECT_FALSE(request.span.valid());
  EXPECT_EQ(*detail::gunzip({request.rest}, 1024), "ask");
}

TEST_F(Version1Frames, AResponseIsRead) {
  const wire::Frame& frame = read("response", FrameType::response, kMetadata | kAttachment, 1);
  const wire::Response response = whole(wire::read_response(frame));
  EXPECT_THAT(response, FieldsAre(Code::ok, Execution::ran, Cause::other, ::testing::_));
  const wire::Sections sections = whole(wire::read_sections(frame, response.rest));
  EXPECT_THAT(sections.metadata.entries(), ElementsAre(Pair("cache", "hit")));
  EXPECT_EQ(sections.attachment_size, 3U);
  EXPECT_EQ(sections.rest, "replyraw");
}

TEST_F(Version1Frames, FailuresAreRead) {
  EXPECT_THAT(wire::read_response(read("response-draining", FrameType::response, 0, 1)),
              Optional(FieldsAre(Code::unavailable, Execution::did_not_run, Cause::draining, "stopping")));
  EXPECT_THAT(
      wire::read_response(read("response-overloaded", FrameType::response, 0, 1)),
      Optional(FieldsAre(Code::resource_exhausted, Execution::did_not_run, Cause::overloaded, "full")));

  const wire::Frame& frame = read("response-details", FrameType::response, kMetadata, 1);
  const wire::Response response = whole(wire::read_response(frame));
  EXPECT_THAT(response, FieldsAre(Code::internal, Execution::may_have_run, Cause::other, ::testing::_));
  const wire::Sections sections = whole(wire::read_sections(frame, response.rest));
  EXPECT_EQ(sections.rest, "lost");
  const Error error = detail::unpack_details(internal("lost"), sections.metadata);
  ASSERT_EQ(error.details().size(), 1U);
  EXPECT_THAT(error.details().front(), FieldsAre("shop.Why", "why"));
}

TEST_F(Version1Frames, AStreamIsRead) {
  EXPECT_THAT(wire::read_request(read("request-stream", FrameType::request, kStream, 5)),
              Optional(FieldsAre(2500ms, span, "demo.Numbers/Sum", "")));
  EXPECT_EQ(read("message", FrameType::message, 0, 5).body, "one");
  EXPECT_THAT(wire::read_credit(read("credit", FrameType::credit, 0, 5)), Optional(131'072U));
  EXPECT_EQ(read("message-end", FrameType::message, kEnd, 5).body, "");
}

TEST_F(Version1Frames, ChunksAreJoined) {
  const wire::Frame& frame = read("chunks", FrameType::message, kMore, 5);
  ASSERT_NE(frame.whole, nullptr);
  EXPECT_EQ(*frame.whole->to_string(), std::string(32'768, 'a') + std::string(32'768, 'b') + "end");
}

TEST_F(Version1Frames, ControlFramesAreRead) {
  EXPECT_EQ(read("cancel", FrameType::cancel, 0, 1).body, "");
  EXPECT_EQ(read("ping", FrameType::ping, 0, 9).body, "");
  EXPECT_EQ(read("ping-answer", FrameType::ping, kAnswer, 9).body, "");
  EXPECT_EQ(read("drain", FrameType::drain, 0, 0).body, "");
  EXPECT_EQ(read("drain-answer", FrameType::drain, kAnswer, 0).body, "");
  EXPECT_EQ(read("close", FrameType::close, 0, 0).body, "evicted");
}

TEST_F(Version1Frames, AHeartbeatAndItsReplyAreRead) {
  const wire::Request request = whole(wire::read_request(read("heartbeat", FrameType::request, 0, 7)));
  EXPECT_EQ(request.method, "roost.v1.Monitor/Beat");
  v1::BeatRequest beat;
  ASSERT_TRUE(detail::decode({request.rest}, beat));
  EXPECT_THAT(monitor::from_message(beat),
              FieldsAre(kSampleInstance, true, "a loop",
                        ElementsAre(Pair("demo.Greeter", FieldsAre(100.0, 2.0, 0.5, 8.0))), false));

  v1::BeatReply reply;
  ASSERT_TRUE(detail::decode(
      {whole(wire::read_response(read("heartbeat-reply", FrameType::response, 0, 7))).rest}, reply));
  EXPECT_EQ(reply.period_us(), 2'000'000U);
}

}  // namespace
}  // namespace roost::test
