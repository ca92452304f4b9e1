#include "wire/frame_decoder.h"

#include <algorithm>
#include <array>

#include "wire/bytes.h"

namespace roost::wire {
namespace {

constexpr std::size_t kReadSize = std::size_t{64} << 10;
constexpr std::size_t kLeastRead = std::size_t{4} << 10;

struct Rule {
  std::uint8_t flags;
  std::uint32_t feature;
  bool carries_message;
};

// In the order of FrameType.
constexpr std::uint8_t kPayload = flag::kMore | flag::kGzip;
constexpr std::uint8_t kSections = flag::kMetadata | flag::kAttachment;
constexpr std::array<Rule, 10> kRules{{
    {flag::kAnswer, 0, false},
    {kPayload | kSections | flag::kOneway | flag::kStream, 0, true},
    {kPayload | kSections, 0, true},
    {0, 0, false},
    {flag::kAnswer, 0, false},
    {flag::kAnswer, 0, false},
    {0, 0, false},
    {kPayload | flag::kEnd, feature::kStreams, true},
    {0, 0, false},
    {flag::kMore, feature::kChunks, true},
}};

std::uint32_t features_of_flags(const Frame& frame) {
  return (frame.has(flag::kOneway) ? feature::kOneway : 0) |
         (frame.has(flag::kStream) ? feature::kStreams : 0) |
         (frame.has(flag::kMore) ? feature::kChunks : 0) | (frame.has(flag::kGzip) ? feature::kGzip : 0);
}

}  // namespace

void FrameDecoder::allow(std::uint32_t features, std::size_t max_message_size) {
  features_ = features;
  largest_body_ = 2 * max_message_size + kLargestEnvelope;  // A message, and as much again attached.
}

std::span<char> FrameDecoder::prepare() {
  const std::size_t missing = awaited_size_ > buffer_.size() ? awaited_size_ - buffer_.size() : kLeastRead;
  if (buffer_.spare().size() < missing || buffer_.size() + buffer_.spare().size() < kLeastRead) {
    buffer_.reserve_towards(std::max(buffer_.size() + missing, kReadSize));
  }
  // Whatever is read past a large frame must be copied to the next buffer, so read little of it.
  const std::size_t most = awaited_size_ > kReadSize ? missing + kLeastRead : kReadSize;
  return buffer_.spare().first(std::min(buffer_.spare().size(), most));
}

void FrameDecoder::release() {
  buffer_.trim();
  if (!joining_ && !joined_.empty()) joined_ = Attachment();
}

const Frame* FrameDecoder::next() {
  while (cut(frame_)) {
    if (!frame_.has(flag::kMore) && frame_.type != FrameType::chunk) {
      if (frame_.type == FrameType::cancel && joining_ && joining_->id == frame_.id) joining_.reset();
      return &frame_;
    }
    if (join(frame_)) return &frame_;
  }
  return nullptr;
}

// True if `frame` was the last chunk, and has become the whole.
bool FrameDecoder::join(Frame& frame) {
  const bool first = frame.type != FrameType::chunk;
  if (first) joined_ = Attachment();
  if (first ? joining() : !joining_ || joining_->id != frame.id) {
    violation_ = fmt::format("malformed {} frame: chunks are out of turn", to_string(frame.type));
  } else if (frame.has(flag::kMore) && frame.body.size() < kLargestEnvelope) {
    violation_ =
        fmt::format("malformed {} frame: a chunk of only {} bytes", to_string(frame.type), frame.body.size());
  } else if (joined_.size() + frame.body.size() > largest_body_) {
    violation_ = fmt::format("oversized frame: its chunks come to over {} bytes", largest_body_);
  }
  if (!violation_.empty()) return false;

  // A chunk must not keep a much larger block alive.
  const bool small = frame.body.size() < buffer_.weight();
  const auto owner = std::make_shared<Buffer>(small ? Buffer::copy_of(frame.body) : buffer_.share());
  if (small) frame.body = owner->view();
  joined_.append({owner, frame.body});
  if (first) joining_ = frame;
  if (frame.has(flag::kMore)) return false;
  frame = *std::exchange(joining_, std::nullopt);
  frame.whole = &joined_;
  return true;
}

bool FrameDecoder::cut(Frame& frame) {
  if (buffer_.empty() || !violation_.empty()) return false;
  ByteReader reader(buffer_.view());
  if (const auto magic = reader.integer<std::uint8_t>(); magic != kMagic) {
    violation_ = fmt::format(
        "not the Roost protocol: a frame begins with byte {:#04x}{}", magic,
        magic == 0 && features_ == 0 ? "; for a gRPC server, put grpc:// before its address" : "");
    return false;
  }
  if (const auto version = reader.integer<std::uint8_t>(); reader.ok() && version != kVersion) {
    violation_ = fmt::format("wrong protocol version {}: only version {} is spoken", version, kVersion);
    return false;
  }
  frame.whole = nullptr;
  frame.type = static_cast<FrameType>(reader.integer<std::uint8_t>());
  frame.flags = reader.integer<std::uint8_t>();
  const std::size_t body_size = reader.integer<std::uint32_t>();
  frame.id = reader.integer<std::uint64_t>();
  if (!reader.ok() || !accepts(frame, body_size)) return false;

  frame.body = reader.bytes(body_size);
  awaited_size_ = reader.ok() ? 0 : kHeaderSize + body_size;
  if (!reader.ok()) return false;
  buffer_.consume(kHeaderSize + body_size);
  return true;
}

// Most frames are plain requests and responses, for which only the size is in question.
bool FrameDecoder::accepts(const Frame& frame, std::size_t body_size) {
  const bool plain =
      frame.flags == 0 && (frame.type == FrameType::request || frame.type == FrameType::response);
  return (plain && body_size <= largest_body_) || follows_the_rules(frame, body_size);
}

bool FrameDecoder::follows_the_rules(const Frame& frame, std::size_t body_size) {
  if (frame.type < FrameType::hello || frame.type > FrameType::chunk) {
    violation_ = fmt::format("malformed frame: unknown type {}", static_cast<int>(frame.type));
    return false;
  }
  const Rule& rule = kRules[static_cast<std::size_t>(frame.type) - 1];
  const std::size_t limit = rule.carries_message ? largest_body_ : kLongestText;
  if (body_size > limit) {
    violation_ = fmt::format("oversized {} frame: {} bytes, and the limit is {}", to_string(frame.type),
                             body_size, limit);
  } else if ((frame.flags & ~rule.flags) != 0) {
    violation_ = fmt::format("malformed {} frame: flags {:#04x}", to_string(frame.type), frame.flags);
  } else if (((rule.feature | features_of_flags(frame)) & ~features_) != 0) {
    violation_ = fmt::format("{} frame uses a feature that was not negotiated", to_string(frame.type));
  }
  return violation_.empty();
}

}  // namespace roost::wire
