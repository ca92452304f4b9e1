#pragma once

#include <nghttp2/nghttp2.h>

#include <map>
#include <memory>
#include <vector>

#include "support/sockets.h"

namespace roost::test {

inline constexpr std::string_view kHttp2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

using Headers = std::vector<std::pair<std::string, std::string>>;

std::string big_endian(std::uint32_t value);
std::string http2_frame(int type, int flags, std::uint32_t stream, std::string_view body = {});
std::string headers_frames(std::uint32_t stream, const Headers& headers, bool end = false);
std::string data_frames(std::uint32_t stream, std::string_view bytes, bool end);
std::string grpc_message(std::string_view bytes, char flags = 0);
// The head of a gRPC request.
Headers grpc_request(const std::string& method, const Headers& more = {});

// A socket that speaks HTTP/2 frame by frame under a test's control.
class Http2Peer {
 public:
  struct Frame {
    int type = 0;
    int flags = 0;
    std::uint32_t stream = 0;
    std::string body;
    std::map<std::string, std::string> headers;
    std::vector<std::string> names{};  // Of the headers, in their order.

    bool ends_stream() const { return type <= NGHTTP2_HEADERS && (flags & NGHTTP2_FLAG_END_STREAM) != 0; }
    // The 32-bit field at that place in the body.
    std::uint32_t number(std::size_t index = 0) const;
  };

  explicit Http2Peer(Socket connected);
  // Each does its side of the handshake.
  static Http2Peer dial(const Endpoint& server, std::string_view settings = {});
  static Http2Peer accept(const Socket& listener, std::string_view settings = {});

  // Empty once the peer has gone.
  std::optional<Frame> next();
  // Passes over frames of other types, and throws if the peer goes.
  Frame await(int type);
  // All that a stream gets until it ends, as one frame whose type is that of its last.
  Frame answer(std::uint32_t stream);
  // Sends a whole unary request on a new stream, and gives its answer.
  Frame call(const Headers& headers, std::string_view body);
  std::uint32_t new_stream() { return last_stream_ += 2; }

  Socket socket;

 private:
  bool fill(std::size_t size);

  std::string input_;
  std::shared_ptr<nghttp2_hd_inflater> inflater_;
  std::uint32_t last_stream_ = ~0U;
};

}  // namespace roost::test
