#include <set>

#include "fleet.h"
#include "output.h"
#include "target.h"

namespace roost::cli {
namespace {

namespace pb = google::protobuf;

// Providers that rules keep all calls from can still be asked, by their addresses.
Informant informant_of(Runtime& runtime, const std::string& interface, const CallOptions& options) {
  Informant informant{interface, {}, options};
  const Result<Listing> listing = runtime.lookup(interface);
  if (!listing || count_callable(*listing) != 0) return informant;
  for (const Provider& provider : listing->providers) {
    if (!informant.addresses.empty()) informant.addresses += ',';
    informant.addresses += address_to_dial(provider, runtime);
  }
  return informant;
}

// The messages in an interface's own file.
void add_message_names(Runtime& runtime, const Informant& informant, std::vector<std::string>& names) {
  const Result<Schema> schema = ask_for_schema(runtime, informant, informant.interface);
  const auto* service = schema ? schema->pool->FindServiceByName(informant.interface) : nullptr;
  for (int index = 0; service != nullptr && index < service->file()->message_type_count(); ++index) {
    names.emplace_back(service->file()->message_type(index)->full_name());
  }
}

// A message is looked for among the interfaces of its package first.
Schema search(Runtime& runtime, const std::string& name, const CallOptions& options) {
  const auto ask = [&](const std::string& interface) {
    return ask_for_schema(runtime, informant_of(runtime, interface, options), name);
  };
  const Result<Listing> listing = runtime.lookup(name);
  if (!listing || !listing->providers.empty()) return *ask(name);
  const std::vector<std::string> all = *runtime.registry().interfaces();
  if (std::binary_search(all.begin(), all.end(), name)) return *ask(name);

  std::vector<std::string> order = all;
  std::stable_partition(order.begin(), order.end(),
                        [package = name.substr(0, name.find('.') + 1)](const std::string& each) {
                          return each.starts_with(package);
                        });
  for (const std::string& interface : order) {
    if (auto schema = ask(interface)) return *schema;
  }
  std::vector<std::string> known = all;
  for (const std::string& interface : all)
    add_message_names(runtime, informant_of(runtime, interface, options), known);
  throw Exception(not_found(
      fmt::format("no server has an interface or a message {}{}", name, did_you_mean(name, known))));
}

// A certificate is checked for the name of an interface, which an address does not tell.
template <class Answer>
Answer from_address(Result<Answer> answer) {
  if (answer || answer.error().message().find(kWrongName) == std::string::npos) return std::move(*answer);
  throw Exception(Error(answer.error().code(),
                        answer.error().message() + "; give one of its interfaces as --tls-server-name"));
}

std::string type_of(const pb::FieldDescriptor& field) {
  if (field.is_map()) {
    return fmt::format("map<{}, {}>", type_of(*field.message_type()->field(0)),
                       type_of(*field.message_type()->field(1)));
  }
  if (field.message_type() != nullptr) return fmt::to_string(field.message_type()->full_name());
  return field.enum_type() != nullptr ? fmt::to_string(field.enum_type()->full_name())
                                      : fmt::to_string(field.type_name());
}

// What was asked for, and every type that it leads to but Protobuf's own, as a report and as text.
class Portrait {
 public:
  void add_interfaces(const std::vector<std::string>& names) {
    report_.mutable_interfaces()->Add(names.begin(), names.end());
    lines_ = names;
  }

  void add_named(const Schema& schema, const std::string& name) {
    if (const pb::Descriptor* message = schema.pool->FindMessageTypeByName(name)) {
      return add_messages({message});
    }
    if (const pb::EnumDescriptor* values = schema.pool->FindEnumTypeByName(name)) {
      return add_enumeration(*values);
    }
    if (const pb::MethodDescriptor* method = schema.pool->FindMethodByName(name)) return add_method(*method);
    const pb::ServiceDescriptor& service = find_service(schema, name);
    std::vector<const pb::MethodDescriptor*> methods(static_cast<std::size_t>(service.method_count()));
    std::generate(methods.begin(), methods.end(),
                  [&service, index = 0]() mutable { return service.method(index++); });
    add_service(service, methods);
  }

  void add_method(const pb::MethodDescriptor& method) { add_service(*method.service(), {&method}); }

  void print(bool json) const {
    if (json) return print_json(report_);
    for (const std::string& line : lines_) print_line(line);
  }

 private:
  void add_service(const pb::ServiceDescriptor& service,
                   const std::vector<const pb::MethodDescriptor*>& methods) {
    report_.add_interfaces(service.full_name());
    open("service", service.full_name());
    std::vector<const pb::Descriptor*> messages;
    for (const pb::MethodDescriptor* method : methods) {
      report::Description::Method& added = *report_.add_methods();
      added.set_name(method->name());
      added.set_request(messages.emplace_back(method->input_type())->full_name());
      added.set_reply(messages.emplace_back(method->output_type())->full_name());
      added.set_streams_requests(method->client_streaming());
      added.set_streams_replies(method->server_streaming());
      added.set_idempotent(is_idempotent(*method));
      lines_.push_back(fmt::format("  rpc {}({}{}) returns ({}{});{}", added.name(),
                                   added.streams_requests() ? "stream " : "", added.request(),
                                   added.streams_replies() ? "stream " : "", added.reply(),
                                   added.idempotent() ? "  // idempotent" : ""));
    }
    lines_.emplace_back("}");
    add_messages(std::move(messages));
  }

  void add_messages(std::vector<const pb::Descriptor*> wanted) {
    std::vector<const pb::EnumDescriptor*> enumerations;
    for (std::size_t next = 0; next < wanted.size(); ++next) {
      const pb::Descriptor& message = *wanted[next];
      if (!shown_.insert(&message).second ||
          (!lines_.empty() && message.file()->package() == "google.protobuf")) {
        continue;
      }
      report::Description::Type& type = *report_.add_types();
      type.set_name(message.full_name());
      open("message", type.name());
      for (int index = 0; index < message.field_count(); ++index) {
        const pb::FieldDescriptor& field = *message.field(index);
        add_field(field, type);
        const pb::FieldDescriptor& value = field.is_map() ? *field.message_type()->field(1) : field;
        if (value.message_type() != nullptr) wanted.push_back(value.message_type());
        if (value.enum_type() != nullptr && shown_.insert(value.enum_type()).second) {
          enumerations.push_back(value.enum_type());
        }
      }
      lines_.emplace_back("}");
    }
    for (const pb::EnumDescriptor* values : enumerations) add_enumeration(*values);
  }

  void add_field(const pb::FieldDescriptor& field, report::Description::Type& type) {
    report::Description::Field& added = *type.add_fields();
    added.set_name(field.name());
    added.set_json_name(valid_utf8(field.json_name()));
    added.set_type(type_of(field));
    added.set_repeated(field.is_repeated() && !field.is_map());
    const pb::OneofDescriptor* choice = field.real_containing_oneof();
    lines_.push_back(fmt::format("  {}{} {} = {};{}{}", added.repeated() ? "repeated " : "", added.type(),
                                 added.name(), field.number(), choice != nullptr ? "  // one of " : "",
                                 choice != nullptr ? choice->name() : ""));
  }

  void add_enumeration(const pb::EnumDescriptor& values) {
    report::Description::Type& type = *report_.add_types();
    type.set_name(values.full_name());
    open("enum", type.name());
    for (int index = 0; index < values.value_count(); ++index) {
      type.add_values(values.value(index)->name());
      lines_.push_back(fmt::format("  {} = {};", values.value(index)->name(), values.value(index)->number()));
    }
    lines_.emplace_back("}");
  }

  void open(std::string_view kind, std::string_view name) {
    if (!lines_.empty()) lines_.emplace_back();
    lines_.push_back(fmt::format("{} {} {{", kind, name));
  }

  report::Description report_;
  std::vector<std::string> lines_;
  std::set<const void*> shown_;
};

class DescribeCommand final : public Subcommand {
  Command declare(Settings& /*defaults*/) override {
    return {"describe",
            "Shows an interface, a method or a message, as its servers know it",
            "  roost describe shop.Orders\n  roost describe shop.Orders/Get\n  roost describe shop.Order\n"
            "  roost describe 10.0.0.2:7000    # the interfaces of that server\n",
            "[ADDRESS] NAME",
            {metadata_.option()}};
  }

  bool run(Invocation& invocation) override {
    const std::string addresses = take_address(invocation.arguments);
    invocation.expect_arguments(addresses.empty() ? 1 : 0, 1);
    const CallOptions options = metadata_.call_options();
    Runtime& runtime =
        invocation.start(addresses.empty() ? Invocation::Needs::registry : Invocation::Needs::no_registry);

    Portrait portrait;
    if (invocation.arguments.empty()) {
      portrait.add_interfaces(from_address(
          ask_for_interfaces(runtime, {"grpc.reflection.v1alpha.ServerReflection", addresses, options})));
    } else {
      const Method named(invocation.arguments.front());
      const std::string name(named.interface());
      const Schema schema = addresses.empty()
                                ? search(runtime, name, options)
                                : from_address(ask_for_schema(runtime, {name, addresses, options}, name));
      named.path() == name ? portrait.add_named(schema, name)
                           : portrait.add_method(find_method(schema, named));
    }
    portrait.print(invocation.json);
    return true;
  }

  MetadataFlag metadata_;
};

}  // namespace

std::unique_ptr<Subcommand> make_describe() { return std::make_unique<DescribeCommand>(); }

}  // namespace roost::cli
