#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "roost/base/metadata.h"
#include "roost/base/time.h"

// What HTTP's headers mean to a call, in any version of HTTP. Nothing here does I/O.
namespace roost::web {

// Of the names and values of one request's headers. It leaves room for the largest metadata, in base64.
inline constexpr std::size_t kLargestHead = std::size_t{64} << 10;

using Header = std::pair<std::string, std::string>;

// The metadata must have been checked. `prefix` goes before each name.
void append_headers(std::vector<Header>& headers, std::span<const Metadata::Entry> metadata,
                    std::string_view prefix = {});

// Gathers a call's metadata from headers. Those of HTTP itself, and those that metadata cannot hold, are left
// out.
class MetadataReader {
 public:
  // `name` is in lower case.
  void add(std::string_view name, std::string_view value);
  // Null if there is nothing to tell.
  Result<detail::Rare<detail::Extras>> take(bool gzipped);
  // The memory of what has not been taken.
  std::size_t weight() const { return weight_; }

 private:
  void keep(std::string_view name, std::string value);

  Metadata metadata_;
  std::size_t size_ = 0;
  std::size_t weight_ = 0;
  Status fault_;
};

enum class ContentType { missing, grpc, json, proto, unknown };
ContentType parse_content_type(std::string_view value);

enum class Encoding { identity, gzip, unknown };
Encoding parse_encoding(std::string_view value);
bool accepts_gzip(std::string_view list);

// Each is empty if malformed.
std::optional<Duration> parse_grpc_timeout(std::string_view value);
std::optional<Duration> parse_connect_timeout(std::string_view value);
// Rounded up, in at most eight digits.
std::string format_grpc_timeout(Duration timeout);

// The head of a request, for gRPC or for a plain HTTP call.
struct RequestHead {
  // `name` is in lower case. HTTP/2's pseudo-headers stand for the request line in any version.
  void add(std::string_view name, std::string_view value);

  std::size_t weight() const { return verb.size() + method.size() + metadata.weight(); }
  bool is_grpc() const { return content_type == ContentType::grpc; }
  bool reads_gzip() const {
    return is_grpc() ? grpc_accepts_gzip : http_prefers_gzip.value_or(content_encoding == Encoding::gzip);
  }

  std::string verb;
  std::string method;  // "<interface>/<method>".
  ContentType content_type = ContentType::missing;
  Encoding grpc_encoding = Encoding::identity;
  Encoding content_encoding = Encoding::identity;
  bool grpc_accepts_gzip = false;
  std::optional<bool> http_prefers_gzip;  // Empty unless it has said what it accepts.
  bool expects_continue = false;
  std::size_t declared_size = 0;
  Duration timeout = kLongestWait;
  Span caller;
  Status fault;  // Of a header that is malformed or not supported. It never quotes the value.
  MetadataReader metadata;
};

}  // namespace roost::web
