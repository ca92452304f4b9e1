#include <google/protobuf/descriptor.pb.h>

#include "admin/schemas.h"
#include "admin/standard_services.h"
#include "roost/server/untyped_service.h"

namespace roost::admin {
namespace {

namespace pb = google::protobuf;
using Files = std::vector<const pb::FileDescriptor*>;

constexpr std::size_t kLargestRequest = 4096;

// Adds the file and then all that it imports, each once.
void add_with_imports(const pb::FileDescriptor* file, Files& files) {
  if (std::count(files.begin(), files.end(), file) != 0) return;
  files.push_back(file);
  for (int index = 0; index < file->dependency_count(); ++index) {
    add_with_imports(file->dependency(index), files);
  }
}

// It shows only the files of this server's services, and not whatever else the program links.
class Reflection final : public UntypedService {
 public:
  Reflection(const pb::ServiceDescriptor& schema, const ServiceTable& services, std::stop_token stopping)
      : UntypedService(schema),
        method_(*schema.method(0)),
        services_(services),
        stopping_(std::move(stopping)) {}

 private:
  asio::awaitable<Status> on_stream(Context& context, Reader<std::string> requests,
                                    Writer<std::string> replies) override {
    // Tools keep this stream open, which must not hold up a drain.
    const std::stop_callback cut(stopping_, [&stream = static_cast<detail::Invocation&>(context).stream()] {
      stream.abort(unavailable("the server is shutting down"));
    });
    Files served;
    for (const auto& [name, schema] : services_.schemas()) {
      if (schema != nullptr) add_with_imports(schema->file(), served);
    }
    while (const std::optional<std::string> bytes = co_await requests.read()) {
      // A reply repeats its request, and several copies would be held while it waits to leave.
      if (bytes->size() > kLargestRequest) {
        co_return detail::message_too_large(bytes->size(), kLargestRequest, "reflection's");
      }
      const Fields reply(*method_.output_type());
      const Fields request = reply.child("original_request");
      if (!request.parse(*bytes)) {
        co_return invalid_argument("the request is not a valid ServerReflectionRequest");
      }
      reply.set("valid_host", request.text("host"));
      if (!answer(request, served, reply)) {
        reply.child("error_response").set("error_code", static_cast<int>(Code::not_found));
        reply.child("error_response")
            .set("error_message", "this server's services have nothing of that name");
      }
      Status sent = co_await replies.write(reply.serialize());
      if (!sent) co_return sent;
    }
    co_return Status();
  }

  bool answer(const Fields& request, const Files& served, const Fields& reply) const {
    if (request.has("list_services")) {
      const Fields list = reply.child("list_services_response");
      for (const auto& [name, schema] : services_.schemas()) list.child("service").set("name", name);
      return true;
    }
    if (request.has("all_extension_numbers_of_type")) {
      return list_extensions(request.text("all_extension_numbers_of_type"), served, reply);
    }
    const auto found = std::find_if(served.begin(), served.end(), [&request](const pb::FileDescriptor* file) {
      return is_asked_for(*file, request);
    });
    if (found == served.end()) return false;
    Files wanted;
    add_with_imports(*found, wanted);
    for (const pb::FileDescriptor* file : wanted) {
      pb::FileDescriptorProto described;
      file->CopyTo(&described);
      file->CopyJsonNameTo(&described);
      reply.child("file_descriptor_response").set("file_descriptor_proto", described.SerializeAsString());
    }
    return true;
  }

  static bool is_asked_for(const pb::FileDescriptor& file, const Fields& request) {
    const pb::DescriptorPool& pool = *file.pool();
    if (request.has("file_by_filename")) return file.name() == request.text("file_by_filename");
    if (request.has("file_containing_symbol")) {
      return pool.FindFileContainingSymbol(request.text("file_containing_symbol")) == &file;
    }
    if (!request.has("file_containing_extension")) return false;
    const Fields asked = request.child("file_containing_extension");
    const pb::Descriptor* type = pool.FindMessageTypeByName(asked.text("containing_type"));
    const pb::FieldDescriptor* extension =
        type != nullptr ? pool.FindExtensionByNumber(type, asked.number("extension_number")) : nullptr;
    return extension != nullptr && extension->file() == &file;
  }

  static bool list_extensions(const std::string& name, const Files& served, const Fields& reply) {
    for (const pb::FileDescriptor* file : served) {
      const pb::Descriptor* type = file->pool()->FindMessageTypeByName(name);
      if (type == nullptr || type->file() != file) continue;
      std::vector<const pb::FieldDescriptor*> extensions;
      file->pool()->FindAllExtensions(type, &extensions);
      const Fields numbers = reply.child("all_extension_numbers_response");
      numbers.set("base_type_name", name);
      for (const pb::FieldDescriptor* extension : extensions) {
        if (std::count(served.begin(), served.end(), extension->file()) != 0) {
          numbers.set("extension_number", extension->number());
        }
      }
      return true;
    }
    return false;
  }

  const pb::MethodDescriptor& method_;
  const ServiceTable& services_;
  std::stop_token stopping_;
};

}  // namespace

std::unique_ptr<Service> make_reflection(std::string_view version, const ServiceTable& services,
                                         std::stop_token stopping) {
  return std::make_unique<Reflection>(
      standard_service(fmt::format("grpc.reflection.{}.ServerReflection", version)), services,
      std::move(stopping));
}

}  // namespace roost::admin
