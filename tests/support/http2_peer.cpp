#include "support/http2_peer.h"

#include <boost/endian/conversion.hpp>

#include "base/bytes.h"

namespace roost::test {
namespace {

constexpr std::size_t kHeaderSize = 9;
constexpr std::size_t kLargestFrame = 16'384;

// HPACK's form of a text that is not Huffman-coded.
std::string literal(const std::string& text) {
  std::string length(1, static_cast<char>(std::min<std::size_t>(text.size(), 127)));
  if (text.size() < 127) return length + text;
  std::size_t rest = text.size() - 127;
  for (; rest >= 128; rest /= 128) length += static_cast<char>(rest % 128 + 128);
  length += static_cast<char>(rest);
  return length + text;
}

}  // namespace

std::string big_endian(std::uint32_t value) {
  std::string bytes(4, '\0');
  boost::endian::store_big_u32(as_octets(bytes.data()), value);
  return bytes;
}

std::string http2_frame(int type, int flags, std::uint32_t stream, std::string_view body) {
  return fmt::format("{}{:c}{:c}{}{}", big_endian(static_cast<std::uint32_t>(body.size())).substr(1), type,
                     flags, big_endian(stream), body);
}

std::string headers_frames(std::uint32_t stream, const Headers& headers, bool end) {
  std::string block;
  for (const auto& [name, value] : headers) {
    block += fmt::format("{}{}{}", '\0', literal(name), literal(value));
  }
  std::string frames;
  for (std::size_t at = 0; at < block.size(); at += kLargestFrame) {
    const int flags = (at == 0 && end ? NGHTTP2_FLAG_END_STREAM : 0) |
                      (at + kLargestFrame >= block.size() ? NGHTTP2_FLAG_END_HEADERS : 0);
    frames += http2_frame(at == 0 ? NGHTTP2_HEADERS : NGHTTP2_CONTINUATION, flags, stream,
                          block.substr(at, kLargestFrame));
  }
  return frames;
}

std::string data_frames(std::uint32_t stream, std::string_view bytes, bool end) {
  std::string frames;
  for (; bytes.size() > kLargestFrame; bytes.remove_prefix(kLargestFrame)) {
    frames += http2_frame(NGHTTP2_DATA, 0, stream, bytes.substr(0, kLargestFrame));
  }
  return frames + http2_frame(NGHTTP2_DATA, end ? NGHTTP2_FLAG_END_STREAM : 0, stream, bytes);
}

std::string grpc_message(std::string_view bytes, char flags) {
  return fmt::format("{}{}{}", flags, big_endian(static_cast<std::uint32_t>(bytes.size())), bytes);
}

Headers grpc_request(const std::string& method, const Headers& more) {
  Headers headers{{":method", "POST"},
                  {":scheme", "http"},
                  {":path", fmt::format("/{}", method)},
                  {":authority", "lab"},
                  {"content-type", "application/grpc"},
                  {"te", "trailers"}};
  headers.insert(headers.end(), more.begin(), more.end());
  return headers;
}

std::uint32_t Http2Peer::Frame::number(std::size_t index) const {
  return boost::endian::load_big_u32(as_octets(&body.at(4 * index + 3) - 3));
}

Http2Peer::Http2Peer(Socket connected) : socket(std::move(connected)) {
  nghttp2_hd_inflater* made = nullptr;
  nghttp2_hd_inflate_new(&made);
  inflater_.reset(made, nghttp2_hd_inflate_del);
}

Http2Peer Http2Peer::dial(const Endpoint& server, std::string_view settings) {
  Http2Peer peer(Socket::connect(server));
  peer.socket.send(std::string(kHttp2Preface) + http2_frame(NGHTTP2_SETTINGS, 0, 0, settings));
  peer.await(NGHTTP2_SETTINGS);
  peer.socket.send(http2_frame(NGHTTP2_SETTINGS, NGHTTP2_FLAG_ACK, 0));
  return peer;
}

Http2Peer Http2Peer::accept(const Socket& listener, std::string_view settings) {
  Http2Peer peer(listener.accept());
  peer.fill(kHttp2Preface.size());
  peer.input_.erase(0, kHttp2Preface.size());
  peer.await(NGHTTP2_SETTINGS);
  peer.socket.send(http2_frame(NGHTTP2_SETTINGS, 0, 0, settings) +
                   http2_frame(NGHTTP2_SETTINGS, NGHTTP2_FLAG_ACK, 0));
  return peer;
}

bool Http2Peer::fill(std::size_t size) {
  while (input_.size() < size) {
    const std::string more = socket.receive();
    if (more.empty()) return false;
    input_ += more;
  }
  return true;
}

std::optional<Http2Peer::Frame> Http2Peer::next() {
  if (!fill(kHeaderSize)) return std::nullopt;
  const std::size_t size = boost::endian::load_big_u24(as_octets(input_.data()));
  if (!fill(kHeaderSize + size)) return std::nullopt;
  Frame frame{input_[3],
              input_[4],
              boost::endian::load_big_u32(as_octets(&input_[5])),
              input_.substr(kHeaderSize, size),
              {}};
  input_.erase(0, kHeaderSize + size);
  std::string_view block = frame.body;
  for (int state = 0; frame.type == NGHTTP2_HEADERS && (state & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
    nghttp2_nv header{};
    const ssize_t used =
        nghttp2_hd_inflate_hd2(inflater_.get(), &header, &state, as_octets(block.data()), block.size(), 1);
    if (used < 0) throw std::runtime_error("a header block is damaged");
    block.remove_prefix(static_cast<std::size_t>(used));
    if ((state & NGHTTP2_HD_INFLATE_EMIT) != 0) {
      frame.headers.emplace(as_text(header.name, header.namelen), as_text(header.value, header.valuelen));
      frame.names.emplace_back(as_text(header.name, header.namelen));
    }
    if ((state & NGHTTP2_HD_INFLATE_FINAL) != 0) nghttp2_hd_inflate_end_headers(inflater_.get());
  }
  return frame;
}

Http2Peer::Frame Http2Peer::await(int type) {
  while (auto frame = next()) {
    if (frame->type == type) return *frame;
  }
  throw std::runtime_error(fmt::format("the peer went before a frame of type {}", type));
}

Http2Peer::Frame Http2Peer::answer(std::uint32_t stream) {
  Frame whole;
  while (auto frame = next()) {
    if (frame->stream != stream || frame->type == NGHTTP2_WINDOW_UPDATE) continue;
    whole.type = frame->type;
    whole.headers.merge(frame->headers);
    if (frame->type != NGHTTP2_HEADERS) whole.body += frame->body;
    if (frame->ends_stream() || frame->type == NGHTTP2_RST_STREAM) return whole;
  }
  throw std::runtime_error("the peer went before it had answered");
}

Http2Peer::Frame Http2Peer::call(const Headers& headers, std::string_view body) {
  const std::uint32_t stream = new_stream();
  socket.send(headers_frames(stream, headers) + data_frames(stream, body, true));
  return answer(stream);
}

}  // namespace roost::test
