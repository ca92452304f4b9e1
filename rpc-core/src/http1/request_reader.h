#pragma once

#include <boost/beast/http/basic_parser.hpp>

#include "roost/base/buffer.h"
#include "web/headers.h"

namespace roost::http1 {

// Reads one HTTP/1 request. Nothing here does I/O.
class RequestReader final : private boost::beast::http::basic_parser<true> {
 public:
  // Why no more can be read from the connection.
  struct Fault {
    unsigned status;
    Error error;
  };

  explicit RequestReader(std::size_t body_limit);

  // Consumes what it can of `input`, and stops after the head and after the body.
  std::optional<Fault> read(Buffer& input);

  using basic_parser::got_some;
  using basic_parser::is_done;
  using basic_parser::is_header_done;
  using basic_parser::keep_alive;

  web::RequestHead& head() { return head_; }
  std::string_view body() const { return body_.view(); }
  void forget_body() { body_ = Buffer(); }
  std::size_t weight() const { return head_.weight() + body_.weight(); }
  bool expects_continue() const { return knows_continue_ && head_.expects_continue; }

 private:
  using ErrorCode = boost::beast::error_code;
  using Text = boost::beast::string_view;

  void on_request_impl(boost::beast::http::verb known, Text verb, Text target, int version,
                       ErrorCode& error) override;
  void on_field_impl(boost::beast::http::field known, Text name, Text value, ErrorCode& error) override;
  // Only newer versions of Beast have this to override.
  void on_trailer_field_impl(boost::beast::http::field /*known*/, Text /*name*/, Text /*value*/,
                             ErrorCode& /*error*/) {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*size*/, ErrorCode& /*error*/) override {}
  std::size_t on_body_impl(Text bytes, ErrorCode& error) override;
  void on_chunk_header_impl(std::uint64_t size, Text extensions, ErrorCode& error) override;
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text bytes, ErrorCode& error) override {
    return on_body_impl(bytes, error);
  }
  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/, ErrorCode& /*error*/) override {}
  void on_header_impl(ErrorCode& error) override;
  void on_finish_impl(ErrorCode& /*error*/) override {}

  void check_room_for(std::uint64_t more, ErrorCode& error);

  std::size_t body_limit_;
  web::RequestHead head_;
  Buffer body_;
  bool head_read_ = false;
  bool knows_continue_ = false;

  std::optional<Fault> fault_;
};

}  // namespace roost::http1
