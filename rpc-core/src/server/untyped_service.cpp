#include "roost/server/untyped_service.h"

#include <google/protobuf/descriptor.h>

namespace roost {

using detail::Invocation;
using std::string;

UntypedService::UntypedService(const google::protobuf::ServiceDescriptor& schema)
    : UntypedService(string(schema.full_name()), &schema, {}) {}

UntypedService::UntypedService(string interface, const google::protobuf::ServiceDescriptor* schema,
                               std::vector<string> streaming_methods)
    : Service(
          {std::move(interface),
           {{Method("/"), detail::Shape::unary, nullptr,
             [](Service& service, Invocation& call) {
               return collect(call, static_cast<UntypedService&>(service).on_call(static_cast<Context&>(call),
                                                                                  call.request<string>()));
             },
             [](Service& service, Invocation& call) {
               call.set_result(static_cast<UntypedService&>(service).on_call(call, call.request<string>()));
             }},
            {Method("/"), detail::Shape::duplex, nullptr,
             [](Service& service, Invocation& call) {
               return collect(call, static_cast<UntypedService&>(service).on_stream(
                                        call, Reader<string>(call.stream()), Writer<string>(call.stream())));
             },
             [](Service& service, Invocation& call) {
               call.set_result(static_cast<UntypedService&>(service).on_stream(
                   call, BlockingReader<string>(call.stream()), BlockingWriter<string>(call.stream())));
             }}},
           nullptr,
           schema,
           std::move(streaming_methods)}) {}

Reply<string> UntypedService::on_call(Context& /*context*/, const string& /*request*/) { return {}; }

Result<string> UntypedService::on_call(WorkerContext& context, const string& /*request*/) {
  return detail::not_overridden(context);
}

asio::awaitable<Status> UntypedService::on_stream(Context& /*context*/, Reader<string> /*requests*/,
                                                  Writer<string> /*replies*/) {
  return {};
}

Status UntypedService::on_stream(WorkerContext& context, BlockingReader<string> /*requests*/,
                                 BlockingWriter<string> /*replies*/) {
  return detail::not_overridden(context);
}

}  // namespace roost
