#pragma once

#include "call/protocol.h"
#include "web/headers.h"

namespace roost::web {

class JsonTypes;

struct Response {
  unsigned status = 200;
  std::string_view content_type;
  std::vector<Header> headers;
  Buffer body;
};

// A failure as an HTTP status and a JSON body. `status` replaces the one that goes with the error's code.
Response failure_response(const Error& error, unsigned status = 0);

// Of a body that is, or is said to be, `size` bytes or more.
Error body_too_large(std::size_t size, std::size_t limit);
inline constexpr unsigned kContentTooLarge = 413;

// One unary call in the form of the Connect protocol, whichever version of HTTP carries it.
class Exchange {
 public:
  // Says whether the head alone rules the call out.
  Status begin(RequestHead& head, detail::CallSink& sink);
  // Fills in all of `call` but its id and arrival. Its views last as long as this, `head` and `body` do.
  Status decode(RequestHead& head, std::string_view body, std::size_t limit, detail::CallRequest& call);
  // Once the call has begun, or has been refused. It ends the life of those views.
  void forget_request() { std::string().swap(decoded_); }
  Status refuse_body(std::size_t size, std::size_t limit) {
    return refuse(kContentTooLarge, body_too_large(size, limit));
  }
  Response respond(const Result<Buffer>& outcome, const detail::Extras* extras, bool gzip_by_default);

 private:
  Status refuse(unsigned status, Error error);
  Response failure(const Error& error) const;
  Response page_response(const Buffer& reply);
  Response success_response(const Buffer& reply, std::optional<bool> gzip, bool gzip_by_default) const;

  const google::protobuf::MethodDescriptor* json_schema_ = nullptr;  // Null for binary messages.
  JsonTypes* json_types_ = nullptr;                                  // The sink's.
  TraceId callers_trace_;
  bool caller_reads_gzip_ = false;
  unsigned refusal_status_ = 0;
  std::optional<std::string> page_request_;
  std::string decoded_;
};

}  // namespace roost::web
