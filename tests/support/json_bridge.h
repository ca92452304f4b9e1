#pragma once

#include <memory>

#include "roost/base/endpoint.h"

namespace roost::test {

// Takes native unary calls, and makes each as an HTTP/1.1 request with a JSON body, on a connection of its
// own. It uses none of Roost's HTTP code.
class JsonBridge {
 public:
  explicit JsonBridge(Endpoint server);
  JsonBridge(const JsonBridge&) = delete;
  JsonBridge& operator=(const JsonBridge&) = delete;
  ~JsonBridge();

  const Endpoint& address() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace roost::test
