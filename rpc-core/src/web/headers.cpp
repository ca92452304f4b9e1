#include "web/headers.h"

#include <algorithm>
#include <array>

#include "base/base64.h"
#include "base/text.h"
#include "roost/call/method.h"

namespace roost::web {
namespace {

using namespace std::chrono_literals;

struct Unit {
  char letter;
  Duration length;
};
constexpr std::array<Unit, 6> kUnits{{{'n', 1ns}, {'u', 1us}, {'m', 1ms}, {'S', 1s}, {'M', 1min}, {'H', 1h}}};
constexpr std::size_t kMostGrpcDigits = 8;
constexpr std::size_t kMostConnectDigits = 10;

std::optional<Duration> times(std::string_view digits, std::size_t most_digits, Duration unit) {
  const auto count = parse_integer<std::uint64_t>(digits);
  if (!count || digits.size() > most_digits) return std::nullopt;
  return static_cast<Duration::rep>(*count) < kLongestWait / unit ? static_cast<Duration::rep>(*count) * unit
                                                                  : kLongestWait;
}

// Where a list of codings has that one, unless with a weight of zero. Otherwise `npos`, which is after all.
std::size_t place_of(std::string_view coding, std::string_view list) {
  for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    const std::string_view item = list.substr(start, end - start);
    const std::size_t weight = item.find(';');
    if (trim(item.substr(0, weight)) != coding) continue;
    if (weight == std::string_view::npos) return start;
    if (item.find_first_of("123456789", weight) != std::string_view::npos) return start;
  }
  return std::string_view::npos;
}

}  // namespace

void append_headers(std::vector<Header>& headers, std::span<const Metadata::Entry> metadata,
                    std::string_view prefix) {
  for (const auto& [key, value] : metadata) {
    headers.emplace_back(fmt::format("{}{}", prefix, key),
                         Metadata::is_binary(key) ? to_base64(value) : std::string(trim(value)));
  }
}

void MetadataReader::add(std::string_view name, std::string_view value) {
  if (size_ > kLargestHead) return;
  // Each of the values that were joined is kept with a copy of the name.
  const auto values = static_cast<std::size_t>(
      1 + (Metadata::is_binary(name) ? std::count(value.begin(), value.end(), ',') : 0));
  size_ += values * (name.size() + 4) + value.size();
  if (size_ > kLargestHead) {
    fault_ = resource_exhausted(fmt::format("the headers are over the limit of {} bytes", kLargestHead));
    return;
  }
  if (name.starts_with(':') || Metadata::is_reserved(name) || !Metadata::can_hold(name, value)) return;
  if (!Metadata::is_binary(name)) return keep(name, std::string(value));
  // A proxy may have joined the values of one name, and some may be empty.
  for (std::size_t start = 0, end = 0; start <= value.size(); start = end + 1) {
    end = std::min(value.find(',', start), value.size());
    auto bytes = from_base64(trim(value.substr(start, end - start)));
    if (!bytes) fault_ = invalid_argument(fmt::format("metadata '{}' is not base64", name));
    keep(name, std::move(bytes).value_or(""));
  }
}

void MetadataReader::keep(std::string_view name, std::string value) {
  if (metadata_.entries().size() > Metadata::kMostEntries) return;  // Enough for its check to fail.
  weight_ += detail::weight_of(metadata_.add(name, std::move(value)).entries().back());
}

Result<detail::Rare<detail::Extras>> MetadataReader::take(bool gzipped) {
  if (!fault_) return fault_.error();
  if (metadata_.empty() && !gzipped) return {};
  if (const Status valid = metadata_.check(); !valid) return valid.error();
  detail::Rare<detail::Extras> extras;
  extras.emplace({std::move(metadata_), {}, gzipped});
  weight_ = 0;
  return extras;
}

ContentType parse_content_type(std::string_view value) {
  if (value == "application/grpc") return ContentType::grpc;
  if (value == "application/json") return ContentType::json;
  std::string text = lower_case(value);
  std::erase_if(text, [](char character) { return character == ' ' || character == '"'; });
  const std::size_t charset = text.find("charset=");
  if (charset != std::string::npos && text.compare(charset, 13, "charset=utf-8") != 0) {
    return ContentType::unknown;
  }
  text.resize(std::min(text.find(';'), text.size()));
  if (text == "application/grpc" || text == "application/grpc+proto") return ContentType::grpc;
  if (text == "application/json") return ContentType::json;
  return text == "application/proto" ? ContentType::proto : ContentType::unknown;
}

Encoding parse_encoding(std::string_view value) {
  const std::string name = lower_case(value);
  if (name.empty() || name == "identity") return Encoding::identity;
  return name == "gzip" ? Encoding::gzip : Encoding::unknown;
}

bool accepts_gzip(std::string_view list) {
  if (list.ends_with(",gzip") || list.ends_with(", gzip")) return true;  // As on most calls.
  return place_of("gzip", list) != std::string_view::npos;
}

std::optional<Duration> parse_grpc_timeout(std::string_view value) {
  for (const Unit& unit : kUnits) {
    if (value.ends_with(unit.letter)) {
      return times(value.substr(0, value.size() - 1), kMostGrpcDigits, unit.length);
    }
  }
  return std::nullopt;
}

std::optional<Duration> parse_connect_timeout(std::string_view value) {
  return times(value, kMostConnectDigits, 1ms);
}

std::string format_grpc_timeout(Duration timeout) {
  const auto count_in = [timeout](const Unit& unit) { return (timeout + unit.length - 1ns) / unit.length; };
  const Unit& unit = *std::find_if(kUnits.begin(), kUnits.end() - 1,
                                   [&](const Unit& each) { return count_in(each) <= 99'999'999; });
  return fmt::format_int(count_in(unit)).str() + unit.letter;
}

void RequestHead::add(std::string_view name, std::string_view value) {
  if (name == Span::kHeader) {
    caller = Span::parse(value).value_or(Span());
    return;
  }
  metadata.add(name, value);
  if (name == ":method") {
    verb = value;
  } else if (name == ":path") {
    method = value.substr(0, value.find('?')).substr(value.starts_with('/') ? 1 : 0);
    if (method.size() > Method::kLongestPath) {
      fault = invalid_argument(fmt::format("the path is over the limit of {} bytes", Method::kLongestPath));
      method = method.substr(0, Method::kLongestPath);
    }
  } else if (name == "content-type") {
    content_type = parse_content_type(value);
  } else if (name == "grpc-timeout" || name == "connect-timeout-ms") {
    const auto parsed = name == "grpc-timeout" ? parse_grpc_timeout(value) : parse_connect_timeout(value);
    if (!parsed) fault = invalid_argument(fmt::format("{} is malformed", name));
    timeout = parsed.value_or(timeout);
  } else if (name == "content-length") {
    declared_size = parse_integer<std::size_t>(value).value_or(0);
  } else if (name == "expect") {
    expects_continue = lower_case(value) == "100-continue";
  } else if (name == "grpc-accept-encoding") {
    grpc_accepts_gzip = grpc_accepts_gzip || accepts_gzip(value);
  } else if (name == "accept-encoding") {
    http_prefers_gzip =
        http_prefers_gzip.value_or(false) || place_of("gzip", value) < place_of("identity", value);
  } else if (name == "grpc-encoding" || name == "content-encoding") {
    Encoding& encoding = name == "grpc-encoding" ? grpc_encoding : content_encoding;
    encoding = parse_encoding(value);
    if (encoding == Encoding::unknown) {
      fault = unimplemented(fmt::format("this {} is not supported: use gzip or identity", name));
    }
  } else if (name == "connect-protocol-version" && value != "1") {
    fault = invalid_argument("connect-protocol-version is not 1");
  }
}

}  // namespace roost::web
