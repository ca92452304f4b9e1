#pragma once

#include "roost/server/service.h"

namespace roost {

// Serves every method of an interface, with bytes for messages. `context.method()` says which was called.
// As in a generated service, override one form of each kind of call that it takes.
class UntypedService : public Service {
 protected:
  // A gRPC call does not say whether it is a stream, so name those that are, unless the program links the
  // interface's schema or has it at hand. JSON and reflection need the schema.
  explicit UntypedService(std::string interface, std::vector<std::string> streaming_methods = {})
      : UntypedService(std::move(interface), nullptr, std::move(streaming_methods)) {}
  // The schema must outlive the service.
  explicit UntypedService(const google::protobuf::ServiceDescriptor& schema);

 private:
  UntypedService(std::string interface, const google::protobuf::ServiceDescriptor* schema,
                 std::vector<std::string> streaming_methods);

  virtual Reply<std::string> on_call(Context& context, const std::string& request);
  virtual Result<std::string> on_call(WorkerContext& context, const std::string& request);

  // For streams of all three shapes, which look alike on the wire.
  virtual asio::awaitable<Status> on_stream(Context& context, Reader<std::string> requests,
                                            Writer<std::string> replies);
  virtual Status on_stream(WorkerContext& context, BlockingReader<std::string> requests,
                           BlockingWriter<std::string> replies);
};

}  // namespace roost
