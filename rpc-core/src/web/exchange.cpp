#include "web/exchange.h"

#include <array>

#include "base/base64.h"
#include "base/text.h"
#include "call/error_details.h"
#include "roost/v1/errors.pb.h"
#include "roost/v1/pages.pb.h"
#include "web/json_types.h"

namespace roost::web {
namespace {

constexpr std::string_view kJson = "application/json";

constexpr unsigned kNotFound = 404;
constexpr unsigned kMethodNotAllowed = 405;
constexpr unsigned kUnsupportedMediaType = 415;

unsigned status_for(Code code) {
  static constexpr std::array<unsigned, 17> kByCode{200, 499, 500, 400, 504, 404, 409, 403, 429,
                                                    400, 409, 400, 501, 500, 503, 500, 401};
  return kByCode.at(static_cast<std::size_t>(code));
}

}  // namespace

Error body_too_large(std::size_t size, std::size_t limit) {
  return resource_exhausted(
      fmt::format("a body of {} bytes or more is over the server's limit of {} bytes", size, limit));
}

Response failure_response(const Error& error, unsigned status) {
  v1::HttpError body;
  body.set_code(error.code() == Code::cancelled ? "canceled" : lower_case(to_string(error.code())));
  body.set_message(valid_utf8(error.message().substr(0, detail::kLongestErrorText)));
  std::string execution(to_string(error.execution()));
  std::replace(execution.begin(), execution.end(), ' ', '_');
  body.set_execution(execution);
  if (error.trace()) body.set_trace(error.trace().to_string());
  for (const ErrorDetail& detail : error.details()) {
    v1::HttpError::Detail& added = *body.add_details();
    added.set_type(valid_utf8(detail.type));
    added.set_value(to_base64(detail.value));
  }
  Response response{status != 0 ? status : status_for(error.code()),
                    kJson,
                    {},
                    Buffer::copy_of(*to_json(body.SerializeAsString(), *v1::HttpError::descriptor()))};
  if (status == kMethodNotAllowed) response.headers.emplace_back("allow", "POST");
  if (status == kUnsupportedMediaType) {
    response.headers.emplace_back("accept-post", "application/json, application/proto");
  }
  return response;
}

Status Exchange::refuse(unsigned status, Error error) {
  refusal_status_ = status;
  return error;
}

Status Exchange::begin(RequestHead& head, detail::CallSink& sink) {
  caller_reads_gzip_ = head.reads_gzip();
  callers_trace_ = head.caller.trace;
  if ((head.verb == "GET" || head.verb == "HEAD") && !sink.describe(head.method)) {
    v1::PageRequest request;
    request.set_path(fmt::format("/{}", head.method));
    page_request_ = request.SerializeAsString();
    const bool is_probe = head.method == "livez" || head.method == "readyz";
    head.method = fmt::format("{}/Get", is_probe ? detail::kProbesInterface : detail::kPagesInterface);
    return head.fault;
  }
  if (head.verb != "POST") {
    return refuse(kMethodNotAllowed,
                  unimplemented(fmt::format("{} is not served: POST to /<interface>/<method>", head.verb)));
  }
  const auto method = sink.describe(head.method);
  if (!method) return refuse(method.error().code() == Code::unimplemented ? kNotFound : 0, method.error());
  if (head.is_grpc()) return refuse(kUnsupportedMediaType, invalid_argument("gRPC needs HTTP/2"));
  if (head.content_type != ContentType::json && head.content_type != ContentType::proto) {
    return refuse(kUnsupportedMediaType,
                  invalid_argument("the content type must be application/json in UTF-8, or "
                                   "application/proto: with curl, add -H 'content-type: application/json'"));
  }
  if (method->streaming) {
    return unimplemented(head.method + " is a streaming method, which needs gRPC or the Roost protocol");
  }
  if (head.content_type == ContentType::proto) return head.fault;
  json_schema_ = method->schema;
  if (!sink.known_types.has_value()) sink.known_types.emplace<JsonTypes>();
  json_types_ = std::any_cast<JsonTypes>(&sink.known_types);
  if (json_schema_ != nullptr) return head.fault;
  return refuse(kUnsupportedMediaType,
                invalid_argument(fmt::format(
                    "this server has no schema of {} to read JSON by: send application/proto", head.method)));
}

Status Exchange::decode(RequestHead& head, std::string_view body, std::size_t limit,
                        detail::CallRequest& call) {
  const bool gzipped = head.content_encoding == Encoding::gzip && !body.empty();
  auto extras = head.metadata.take(gzipped);
  if (!extras) return extras.error();
  if (gzipped) {
    auto plain = detail::gunzip({body}, limit);
    if (!plain) {
      return plain.error().code() == Code::internal ? invalid_argument(plain.error().message())
                                                    : refuse(kContentTooLarge, plain.error());
    }
    body = decoded_ = std::move(*plain);
  }
  if (json_schema_ != nullptr) {
    auto bytes = from_json(body, *json_schema_->input_type(), *json_types_);
    if (!bytes) return bytes.error();
    body = decoded_ = std::move(*bytes);
  }
  if (body.size() > limit) {
    return refuse(kContentTooLarge, detail::message_too_large(body.size(), limit, "the server's"));
  }
  call.method = head.method;
  call.shape = detail::Shape::unary;
  call.message = {page_request_ ? *page_request_ : body};
  call.extras = std::move(*extras);
  call.timeout = head.timeout;
  call.caller = head.caller;
  return {};
}

Response Exchange::respond(const Result<Buffer>& outcome, const detail::Extras* extras,
                           bool gzip_by_default) {
  if (outcome && page_request_) return page_response(*outcome);
  if (!outcome && extras == nullptr) return failure(outcome.error());
  if (extras == nullptr) return success_response(*outcome, std::nullopt, gzip_by_default);
  if (outcome && !extras->attachment.empty()) {
    return failure_response(detail::native_only("attachments").with_execution(Execution::ran));
  }
  Response response =
      outcome ? success_response(*outcome, extras->gzip, gzip_by_default) : failure(outcome.error());
  append_headers(response.headers, extras->early_metadata());
  for (const Metadata::Entry& entry : extras->late_metadata()) {
    if (entry.first != detail::kDetailsKey) append_headers(response.headers, {&entry, 1}, "trailer-");
  }
  return response;
}

Response Exchange::failure(const Error& error) const {
  return failure_response(error.trace() ? error : error.with_trace(callers_trace_), refusal_status_);
}

Response Exchange::page_response(const Buffer& reply) {
  v1::PageReply page;
  if (!page.ParseFromArray(reply.view().data(), static_cast<int>(reply.size()))) {
    return failure_response(internal("the page is not a valid PageReply"));
  }
  decoded_ = printable(page.content_type());
  return {200,
          decoded_,
          {{"cache-control", "no-store"}, {"x-content-type-options", "nosniff"}},
          Buffer::copy_of(page.body())};
}

Response Exchange::success_response(const Buffer& reply, std::optional<bool> gzip,
                                    bool gzip_by_default) const {
  Response response{200, "application/proto", {}, reply.share()};
  if (json_schema_ != nullptr) {
    const auto text = to_json(reply.view(), *json_schema_->output_type(), *json_types_);
    if (!text) return failure_response(text.error().with_execution(Execution::ran));
    response.content_type = kJson;
    response.body = Buffer::copy_of(*text);
  }
  if (!caller_reads_gzip_) return response;
  if (auto packed = detail::gzip_if_wanted(response.body, gzip, gzip_by_default)) {
    response.body = std::move(*packed);
    response.headers.emplace_back("content-encoding", "gzip");
  }
  return response;
}

}  // namespace roost::web
