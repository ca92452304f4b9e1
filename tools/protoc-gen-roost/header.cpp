#include "header.h"

#include <fmt/format.h>
#include <google/protobuf/descriptor.pb.h>

#include <boost/algorithm/string/replace.hpp>
#include <functional>
#include <map>

#include "names.h"
#include "patterns.h"

namespace roost::codegen {
namespace {

namespace pb = google::protobuf;

// The four ways to call: each gets a class.
struct Style {
  bool blocking = false;
  bool oneway = false;
};

std::string shape_of(const pb::MethodDescriptor& method) {
  if (method.client_streaming()) return method.server_streaming() ? "duplex" : "request_stream";
  return method.server_streaming() ? "reply_stream" : "unary";
}

// What a handler takes after its context: as parameters, or as the arguments that a call gives it.
std::string handler_inputs(const pb::MethodDescriptor& method, std::string_view prefix, bool as_arguments) {
  const std::string request = class_of(*method.input_type());
  const std::string_view from_stream = as_arguments ? "(call.stream())" : "";
  std::string inputs =
      as_arguments ? fmt::format("call.request<{}>()", request) : fmt::format("const {}&", request);
  if (method.client_streaming()) {
    inputs = fmt::format("::roost::{}Reader<{}>{}", prefix, request, from_stream);
  }
  if (method.server_streaming()) {
    inputs += fmt::format(", ::roost::{}Writer<{}>{}", prefix, class_of(*method.output_type()), from_stream);
  }
  return inputs;
}

std::string stream_class_of(const pb::MethodDescriptor& method, Style style) {
  const std::string tail = fmt::format("{}{}", class_of(*method.output_type()),
                                       style.blocking ? ", ::roost::detail::Blocking" : "");
  if (!method.client_streaming()) return fmt::format("::roost::ReplyStream<{}>", tail);
  return fmt::format("::roost::{}Stream<{}, {}>", method.server_streaming() ? "Duplex" : "Request",
                     class_of(*method.input_type()), tail);
}

std::string expand(std::string_view text, const pb::MethodDescriptor& method, Style style = {}) {
  using fmt::arg;
  const std::string response = class_of(*method.output_type());
  return fmt::format(
      fmt::runtime(text), arg("function", function_of(method)),
      arg("service", service_class_of(*method.service())),
      arg("path", fmt::format("{}/{}", method.service()->full_name(), method.name())),
      arg("idempotent", method.options().idempotency_level() != pb::MethodOptions::IDEMPOTENCY_UNKNOWN),
      arg("shape", "::roost::detail::Shape::" + shape_of(method)),
      arg("request", class_of(*method.input_type())),
      arg("reply", style.oneway ? "::roost::detail::NoReply" : response),
      arg("stream", stream_class_of(method, style)),
      arg("outcome",
          method.server_streaming() ? "::roost::Status" : fmt::format("::roost::Result<{}>", response)),
      arg("parameters", handler_inputs(method, "", false)),
      arg("blocking_parameters", handler_inputs(method, "Blocking", false)),
      arg("arguments", handler_inputs(method, "", true)),
      arg("blocking_arguments", handler_inputs(method, "Blocking", true)));
}

std::string for_each_method(const pb::ServiceDescriptor& service,
                            const std::function<std::string(const pb::MethodDescriptor&)>& text_of) {
  std::string text;
  for (int index = 0; index < service.method_count(); ++index) text += text_of(*service.method(index));
  return text;
}

std::string client_class(const pb::ServiceDescriptor& service, std::string_view name,
                         std::string_view comment, Style style, std::string members) {
  members += for_each_method(service, [style](const pb::MethodDescriptor& method) {
    if (shape_of(method) == "unary") {
      return expand(style.blocking ? pattern::kBlockingCall : pattern::kCall, method, style);
    }
    return style.oneway ? ""
                        : expand(method.client_streaming() ? pattern::kStream : pattern::kStreamFromRequest,
                                 method, style);
  });
  boost::algorithm::replace_all(members, "\n", "\n  ");
  return fmt::format(fmt::runtime(pattern::kClientClass), fmt::arg("name", name),
                     fmt::arg("comment", comment), fmt::arg("members", members));
}

std::string classes_for(const pb::ServiceDescriptor& service) {
  const auto blocking = [&service](bool oneway) {
    return client_class(service, "Blocking", "The same calls for threads that may block.", {true, oneway},
                        "") +
           "Blocking blocking() const { return Blocking(roost_channel); }\n";
  };
  const std::string members =
      fmt::format("\nstatic constexpr ::std::string_view kInterface = \"{}\";\n", service.full_name()) +
      blocking(false) +
      client_class(service, "Oneway",
                   "The unary methods, without replies: a call is complete once it is written.",
                   {false, true}, blocking(true)) +
      "Oneway oneway() const { return Oneway(roost_channel); }\n";
  const std::string comment = fmt::format(
      "Calls {}. Get one from roost::Runtime::client. Cheap to copy, and thread-safe.", service.full_name());
  const auto expand_all = [&service](std::string_view text) {
    return for_each_method(service,
                           [text](const pb::MethodDescriptor& method) { return expand(text, method); });
  };
  return client_class(service, client_class_of(service), comment, {}, members) +
         fmt::format(fmt::runtime(pattern::kServiceClass), fmt::arg("interface", service.full_name()),
                     fmt::arg("service", service_class_of(service)),
                     fmt::arg("file_table", descriptor_table_of(*service.file())),
                     fmt::arg("bindings", expand_all(pattern::kBinding)),
                     fmt::arg("handlers", expand_all(pattern::kHandlers)));
}

std::string obstacle_in(const pb::ServiceDescriptor& service) {
  const pb::FileDescriptor& file = *service.file();
  for (const std::string& name : {client_class_of(service), service_class_of(service)}) {
    const std::string symbol = file.package().empty() ? name : fmt::format("{}.{}", file.package(), name);
    if (file.pool()->FindFileContainingSymbol(symbol) != nullptr) {
      return fmt::format("service {} needs a class named {}, but {} is defined already; rename one of them",
                         service.full_name(), name, symbol);
    }
  }
  std::map<std::string, std::string> methods;
  for (int index = 0; index < service.method_count(); ++index) {
    const pb::MethodDescriptor& method = *service.method(index);

    if (const auto [other, added] = methods.emplace(function_of(method), method.full_name()); !added) {
      return fmt::format("{} and {} would both be named {} in C++; rename one of them", other->second,
                         method.full_name(), other->first);
    }
  }
  return {};
}

}  // namespace

std::string find_obstacle(const pb::FileDescriptor& file) {
  for (int index = 0; index < file.service_count(); ++index) {
    if (std::string obstacle = obstacle_in(*file.service(index)); !obstacle.empty()) return obstacle;
  }
  return {};
}

std::string header_for(const pb::FileDescriptor& file) {
  std::string classes;
  for (int index = 0; index < file.service_count(); ++index) classes += classes_for(*file.service(index));
  if (const std::string name = namespace_of(file); !name.empty() && !classes.empty()) {
    classes = fmt::format("\nnamespace {0} {{\n{1}\n}}  // namespace {0}\n", name, classes);
  }
  return fmt::format(fmt::runtime(pattern::kFile), fmt::arg("source", file.name()),
                     fmt::arg("stem", stem_of(file))) +
         classes;
}

}  // namespace roost::codegen
