#pragma once

#include "roost/client/client_streams.h"
#include "roost/client/stub.h"

namespace roost {
namespace detail {

// `Response` is std::string or NoReply, and `Style` is Awaiting or Blocking.
template <class Response, class Style>
class UntypedCalls {
 public:
  // The channel keeps the method's name alive.
  UntypedCalls(std::shared_ptr<Channel> channel, Method method)
      : channel_(std::move(channel)), method_(method) {}

  UntypedCalls<Response, Blocking> blocking() const { return {channel_, method_}; }
  UntypedCalls<NoReply, Style> oneway() const { return {channel_, method_}; }

  // Unless it blocks, a completion token may follow the request.
  template <CallToken... Token>
  auto call(const CallOptions& options, const std::string& request, Token&&... token) const {
    if constexpr (std::is_same_v<Style, Blocking>) {
      return call_blocking<Response>(channel_, method_, options, request, token...);
    } else if constexpr (sizeof...(Token) == 0) {
      return detail::call<Response>(channel_, method_, options, request, DefaultToken());
    } else {
      return detail::call<Response>(channel_, method_, options, request, std::forward<Token>(token)...);
    }
  }
  template <CallToken... Token>
  auto call(const std::string& request, Token&&... token) const {
    return call(CallOptions(), request, std::forward<Token>(token)...);
  }

  // For a streaming method of any shape: one with a single request or reply has a stream of one message.
  [[nodiscard]] auto stream(const CallOptions& options = {}) const {
    return DuplexStream<Response, Response, Style>({channel_, method_, Shape::duplex, options, Response()});
  }

 protected:
  std::shared_ptr<Channel> channel_;
  Method method_;
};

}  // namespace detail

// Calls one method with bytes for messages, as a generated client would with types. Get one from
// Runtime::method. Cheap to copy, and thread-safe.
class UntypedMethod : public detail::UntypedCalls<std::string, detail::Awaiting> {
 public:
  using UntypedCalls::UntypedCalls;

  // A copy whose calls may be repeated after they may have run.
  [[nodiscard]] UntypedMethod idempotent() const { return {channel_, Method(method_.path(), true)}; }
};

}  // namespace roost
