#pragma once

#include <map>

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

// Takes the calls of interfaces that its server has no other service for, to pass them on. It is not
// registered. Its errors reach the caller as they are, so that one from a nested call still says whether that
// call's handler ran.
class Gateway : public UntypedService {
 public:
  // A schema is null if there is none, and must outlive the server. An error is what calls of that interface
  // get.
  using Interfaces = std::map<std::string, Result<const google::protobuf::ServiceDescriptor*>, std::less<>>;

  static constexpr std::string_view kAnyInterface = "*";

  // Those that it takes now. It is asked for each call, on the event loops.
  virtual std::shared_ptr<const Interfaces> interfaces() const = 0;

 protected:
  Gateway() : UntypedService(std::string(kAnyInterface)) {}
};

}  // namespace roost
