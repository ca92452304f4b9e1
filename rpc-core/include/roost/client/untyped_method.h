#pragma once

#include "roost/client/client_streams.h"
#include "roost/client/stub.h"

namespace roost {

// Calls one method with bytes for messages, as a generated client would with types. Get one from
// Runtime::method. Cheap to copy, and thread-safe.
class UntypedMethod {
 public:
  // The channel keeps the method's name alive.
  UntypedMethod(std::shared_ptr<Channel> channel, Method method)
      : channel_(std::move(channel)), method_(method) {}

  // A copy whose calls may be repeated after they may have run.
  [[nodiscard]] UntypedMethod idempotent() const { return {channel_, Method(method_.path(), true)}; }

  template <class Token = detail::DefaultToken>
  auto call(const CallOptions& options, const std::string& request, Token&& token = {}) const {
    return detail::call<std::string>(channel_, method_, options, request, std::forward<Token>(token));
  }
  Result<std::string> call_blocking(const CallOptions& options, const std::string& request) const {
    return detail::call_blocking<std::string>(channel_, method_, options, request);
  }

  template <class Token = detail::DefaultToken>
  auto call_oneway(const CallOptions& options, const std::string& request, Token&& token = {}) const {
    return detail::call<detail::NoReply>(channel_, method_, options, request, std::forward<Token>(token));
  }

  // For a streaming method of any shape: one with a single request or reply has a stream of one message.
  auto stream(const CallOptions& options = {}) const {
    return DuplexStream<std::string, std::string>(prepare_stream(options));
  }
  auto stream_blocking(const CallOptions& options = {}) const {
    return DuplexStream<std::string, std::string, detail::Blocking>(prepare_stream(options));
  }

 private:
  detail::PreparedCall prepare_stream(const CallOptions& options) const {
    return {channel_, method_, detail::Shape::duplex, options, std::string()};
  }

  std::shared_ptr<Channel> channel_;
  Method method_;
};

}  // namespace roost
