#include "roost/base/error.h"

#include <array>
#include <ostream>

#include "base/text.h"
#include "roost/base/time.h"

namespace roost {

std::string_view to_string(Code code) {
  static constexpr std::array<std::string_view, 17> kNames{
      "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
      "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
      "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
      "DATA_LOSS", "UNAUTHENTICATED"};
  return kNames.at(static_cast<std::size_t>(code));
}

std::string_view to_string(Execution execution) {
  static constexpr std::array<std::string_view, 3> kNames{"did not run", "may have run", "ran"};
  return kNames.at(static_cast<std::size_t>(execution));
}

Error::Error(Code code, std::string message, Execution execution, Cause cause)
    : Error(Facts{code == Code::ok || code > Code::unauthenticated ? Code::unknown : code, execution, cause,
                  std::move(message)}) {}

Error::Error(Facts facts) { facts_.emplace(std::move(facts)); }

Error Error::with_execution(Execution execution) const {
  Facts facts = *facts_;
  facts.execution = execution;
  return Error(std::move(facts));
}

Error Error::with_details(std::vector<ErrorDetail> details) const {
  Facts facts = *facts_;
  facts.details = std::move(details);
  return Error(std::move(facts));
}

Error Error::with_call(FailedCall call) const {
  Facts facts = *facts_;
  facts.call = std::move(call);
  return Error(std::move(facts));
}

Error Error::with_trace(TraceId trace) const {
  Facts facts = *facts_;
  facts.trace = trace;
  return Error(std::move(facts));
}

std::string Error::to_string() const {
  std::string text = method().empty() ? fmt::format("{}: {}", roost::to_string(code()), message())
                                      : fmt::format("{} {}: {} (handler {})", roost::to_string(code()),
                                                    method(), message(), roost::to_string(execution()));
  if (code() == Code::deadline_exceeded && !deadline_from().empty()) {
    text += fmt::format(" (deadline inherited from {})", deadline_from());
  }
  if (trace()) text += fmt::format(" trace={}", trace().to_string());
  int number = 0;
  for (const Attempt& attempt : attempts()) {
    text += fmt::format("; #{} {} after {}", ++number, attempt.address, format_duration(attempt.elapsed));
    if (attempt.message != message()) text += ": " + attempt.message;
    if (!attempt.why.empty()) {
      text += fmt::format(" ({}retried: {})", attempt.retried ? "" : "not ", attempt.why);
    }
  }
  return printable(text);
}

std::ostream& operator<<(std::ostream& out, const Error& error) { return out << error.to_string(); }

}  // namespace roost
