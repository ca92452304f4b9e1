#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "roost/base/rare.h"
#include "roost/base/trace.h"

namespace roost {

// The gRPC status codes, with their numbers.
enum class Code : std::uint8_t {
  ok = 0,
  cancelled = 1,
  unknown = 2,
  invalid_argument = 3,
  deadline_exceeded = 4,
  not_found = 5,
  already_exists = 6,
  permission_denied = 7,
  resource_exhausted = 8,
  failed_precondition = 9,
  aborted = 10,
  out_of_range = 11,
  unimplemented = 12,
  internal = 13,
  unavailable = 14,
  data_loss = 15,
  unauthenticated = 16,
};

// What is known about the handler of a failed call. Only `did_not_run` makes a write safe to repeat.
enum class Execution : std::uint8_t { did_not_run = 0, may_have_run = 1, ran = 2 };

// Tells apart failures of the framework that share a code. A handler's error is always `other`.
enum class Cause : std::uint8_t {
  other = 0,
  draining = 1,              // The server is shutting down.
  overloaded = 2,            // The server's queue is full.
  transport = 3,             // The connection could not be made, or broke.
  no_providers = 4,          // The registry answered, and lists nobody.
  registry_unreachable = 5,  // The registry does not answer, and no provider is cached.
};

std::string_view to_string(Code code);
std::string_view to_string(Execution execution);

// One failed try at a call.
struct Attempt {
  std::string address;
  Code code = Code::unknown;
  Execution execution = Execution::may_have_run;
  std::string message;
  std::chrono::nanoseconds elapsed{};
  // Whether another attempt was to follow, and why or why not.
  bool retried = false;
  std::string why{};
};

// A message that says more about an error, as in gRPC's richer error model.
struct ErrorDetail {
  std::string type;  // Its full Protobuf name.
  std::string value;
};

// What a caller knows of a call that has failed.
struct FailedCall {
  std::string method;
  std::vector<Attempt> attempts{};
  std::string deadline_from{};
};

// Why something failed. Immutable, cheap to copy, and safe to share between threads.
class [[nodiscard]] Error {
 public:
  // `Code::ok` is no failure, and becomes `Code::unknown`.
  // It is cold so that compilers move every path that fails out of the way of those that succeed.
  [[gnu::cold]] Error(Code code, std::string message, Execution execution = Execution::did_not_run,
                      Cause cause = Cause::other);

  Code code() const { return facts_->code; }
  const std::string& message() const { return facts_->message; }
  Execution execution() const { return facts_->execution; }
  Cause cause() const { return facts_->cause; }

  // For a failed call: "<interface>/<method>", and each provider that was tried, in order.
  const std::string& method() const { return facts_->call.method; }
  const std::vector<Attempt>& attempts() const { return facts_->call.attempts; }
  // The method whose deadline the call inherited, if it did.
  const std::string& deadline_from() const { return facts_->call.deadline_from; }
  const TraceId& trace() const { return facts_->trace; }

  // A handler's details reach its caller over any protocol.
  const std::vector<ErrorDetail>& details() const { return facts_->details; }
  // The first of that type.
  template <class Message>
  std::optional<Message> detail() const {
    Message message;
    for (const ErrorDetail& each : details()) {
      if (each.type == message.GetTypeName() && message.ParseFromString(each.value)) return message;
    }
    return std::nullopt;
  }
  Error with_detail(const auto& message) const {
    std::vector<ErrorDetail> more = details();
    more.push_back({std::string(message.GetTypeName()), message.SerializeAsString()});
    return with_details(std::move(more));
  }

  Error with_details(std::vector<ErrorDetail> details) const;
  Error with_execution(Execution execution) const;
  Error with_call(FailedCall call) const;
  Error with_trace(TraceId trace) const;

  // All of the above as one line, with control characters escaped.
  std::string to_string() const;

 private:
  friend class Status;

  struct Facts {
    Code code;
    Execution execution;
    Cause cause;
    std::string message;
    FailedCall call{};
    TraceId trace{};
    std::vector<ErrorDetail> details{};
  };

  explicit Error(Facts facts);
  // What a Status holds on success.
  explicit Error(std::nullopt_t /*none*/) noexcept {}

  detail::Rare<Facts> facts_;
};

std::ostream& operator<<(std::ostream& out, const Error& error);

// clang-format off
inline Error cancelled(std::string message) { return {Code::cancelled, std::move(message)}; }
inline Error unknown(std::string message) { return {Code::unknown, std::move(message)}; }
inline Error invalid_argument(std::string message) { return {Code::invalid_argument, std::move(message)}; }
inline Error deadline_exceeded(std::string message) { return {Code::deadline_exceeded, std::move(message)}; }
inline Error not_found(std::string message) { return {Code::not_found, std::move(message)}; }
inline Error already_exists(std::string message) { return {Code::already_exists, std::move(message)}; }
inline Error permission_denied(std::string message) { return {Code::permission_denied, std::move(message)}; }
inline Error resource_exhausted(std::string message) { return {Code::resource_exhausted, std::move(message)}; }
inline Error failed_precondition(std::string message) { return {Code::failed_precondition, std::move(message)}; }
inline Error aborted(std::string message) { return {Code::aborted, std::move(message)}; }
inline Error out_of_range(std::string message) { return {Code::out_of_range, std::move(message)}; }
inline Error unimplemented(std::string message) { return {Code::unimplemented, std::move(message)}; }
inline Error internal(std::string message) { return {Code::internal, std::move(message)}; }
inline Error unavailable(std::string message) { return {Code::unavailable, std::move(message)}; }
inline Error data_loss(std::string message) { return {Code::data_loss, std::move(message)}; }
inline Error unauthenticated(std::string message) { return {Code::unauthenticated, std::move(message)}; }
// clang-format on

}  // namespace roost

template <>
struct fmt::formatter<roost::Error> : fmt::formatter<std::string_view> {
  auto format(const roost::Error& error, format_context& context) const {
    return formatter<std::string_view>::format(error.to_string(), context);
  }
};
