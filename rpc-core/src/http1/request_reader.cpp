#include "http1/request_reader.h"

#include <boost/asio/buffer.hpp>

#include "base/text.h"
#include "web/exchange.h"

namespace roost::http1 {
namespace {

namespace http = boost::beast::http;

constexpr unsigned kBadRequest = 400;
constexpr unsigned kHeadersTooLarge = 431;
constexpr unsigned kNotImplemented = 501;
constexpr std::string_view kEmptyChunkedBody = "0\r\n\r\n";

std::string_view view(boost::beast::string_view text) { return {text.data(), text.size()}; }

// Not true of the last line end alone, which is all that newer versions of Beast leave unread.
bool begins_empty_chunked_body(std::string_view input) {
  return input.starts_with('0') && input.size() < kEmptyChunkedBody.size();
}

}  // namespace

RequestReader::RequestReader(std::size_t body_limit) : body_limit_(body_limit) {
  header_limit(web::kLargestHead);
  basic_parser::body_limit(std::numeric_limits<std::uint64_t>::max());  // Its error would not name the size.
}

std::optional<RequestReader::Fault> RequestReader::read(Buffer& input) {
  // Some clients end a body with a line end that they do not count.
  while (!got_some() && (input.view().starts_with('\r') || input.view().starts_with('\n'))) input.consume(1);
  ErrorCode error;
  const bool had_head = is_header_done();
  while (!error && !input.empty() && !is_done() && is_header_done() == had_head) {
    // Older versions of Beast assert if they see the start of an empty chunked body twice.
    if (had_head && chunked() && body_.empty() && begins_empty_chunked_body(input.view())) break;
    input.consume(put(boost::asio::const_buffer(input.view().data(), input.size()), error));
  }
  if (fault_) return fault_;
  // Beast puts no limit on a chunk's own header, or on trailers.
  if (error == http::error::header_limit ||
      (error == http::error::need_more && input.size() > web::kLargestHead)) {
    return Fault{kHeadersTooLarge, resource_exhausted(fmt::format(
                                       "the headers are over the limit of {} bytes", web::kLargestHead))};
  }
  if (!error || error == http::error::need_more) return std::nullopt;
  return Fault{kBadRequest, invalid_argument("malformed HTTP request: " + error.message())};
}

void RequestReader::on_request_impl(http::verb /*known*/, Text verb, Text target, int version,
                                    ErrorCode& /*error*/) {
  std::string_view path = view(target).substr(0, target.find('?'));
  if (const std::size_t scheme_end = path.find("://");
      !path.starts_with('/') && scheme_end != std::string_view::npos) {
    path.remove_prefix(std::min(path.find('/', scheme_end + 3), path.size()));
  }
  head_.add(":method", view(verb));
  head_.add(":path", path);
  knows_continue_ = version >= 11;
}

void RequestReader::on_field_impl(http::field known, Text name, Text value, ErrorCode& error) {
  if (head_read_) return;  // A trailer, which a proxy may not have checked as it does headers.
  // Beast would take such a request to have no body, and read its body as the next request.
  if (known == http::field::transfer_encoding && lower_case(view(value)) != "chunked") {
    fault_ = Fault{kNotImplemented, unimplemented("this server's only transfer-encoding is chunked")};
    error = http::error::bad_transfer_encoding;
  }
  head_.add(lower_case(view(name)), view(value));
}

void RequestReader::on_header_impl(ErrorCode& error) {
  head_read_ = true;
  check_room_for(content_length().value_or(0), error);
}

void RequestReader::on_chunk_header_impl(std::uint64_t size, Text /*extensions*/, ErrorCode& error) {
  check_room_for(size, error);
}

void RequestReader::check_room_for(std::uint64_t more, ErrorCode& error) {
  if (more <= body_limit_ - body_.size()) return;
  fault_ =
      Fault{web::kContentTooLarge, web::body_too_large(std::max(more, more + body_.size()), body_limit_)};
  error = http::error::body_limit;
}

std::size_t RequestReader::on_body_impl(Text bytes, ErrorCode& /*error*/) {
  body_.append(view(bytes));
  return bytes.size();
}

}  // namespace roost::http1
