#include "reflection.h"

#include <google/protobuf/descriptor.pb.h>

#include <map>
#include <set>

#include "grpc/reflection/v1alpha/reflection.roost.h"

namespace roost::cli {
namespace {

namespace pb = google::protobuf;
// The older of the two versions, since every server that has the newer has it too.
namespace reflection = ::grpc::reflection::v1alpha;

using Files = std::map<std::string, pb::FileDescriptorProto>;

constexpr std::size_t kMostFiles = 2000;

Result<reflection::ServerReflectionResponse> ask(Runtime& runtime, const Informant& informant,
                                                 const reflection::ServerReflectionRequest& request) {
  const auto client =
      runtime.client_beside<reflection::ServerReflectionClient>(informant.interface, informant.addresses);
  const auto stream = client.blocking().ServerReflectionInfo(
      informant.options.timeout(runtime.settings().client.call_timeout));
  static_cast<void>(stream.write(request));
  stream.close_writing();
  const auto response = stream.read();
  if (const Status ended = stream.finish(); !ended) {
    const Error& error = ended.error();
    if (error.code() == Code::unimplemented) {
      return unimplemented("the server has no reflection, so its messages are not known");
    }
    // It is the question that may have run, and not whatever the user asked for.
    return Error(
               error.code(),
               error.cause() == Cause::other ? "asking for the schema: " + error.message() : error.message(),
               Execution::did_not_run, error.cause())
        .with_call({{}, error.attempts()})
        .with_trace(error.trace());
  }
  if (!response) return internal("the server's reflection gave no answer");
  if (response->has_error_response()) return not_found(response->error_response().error_message());
  return *response;
}

Status add_files(const Result<reflection::ServerReflectionResponse>& response, Files& files) {
  if (!response) return response.error();
  for (const std::string& bytes : response->file_descriptor_response().file_descriptor_proto()) {
    pb::FileDescriptorProto file;
    if (!file.ParseFromString(bytes)) return internal("the server's schema is damaged");
    files.try_emplace(file.name(), file);
  }
  return files.size() <= kMostFiles
             ? Status()
             : resource_exhausted(fmt::format("the server's schema has over {} files", kMostFiles));
}

// Some servers send a file's imports only when they are asked for them.
Status add_imports(Runtime& runtime, const Informant& informant, Files& files) {
  for (std::set<std::string> asked;;) {
    reflection::ServerReflectionRequest request;
    for (const auto& [name, file] : files) {
      for (const std::string& import : file.dependency()) {
        if (!files.contains(import) && !asked.contains(import)) request.set_file_by_filename(import);
      }
    }
    if (!request.has_file_by_filename()) return {};
    asked.insert(request.file_by_filename());
    if (Status added = add_files(ask(runtime, informant, request), files); !added) return added;
  }
}

Result<Schema> build(Files files) {
  const auto pool = std::make_shared<pb::DescriptorPool>();
  std::string bytes;
  while (!files.empty()) {
    const auto built = std::erase_if(files, [&](const auto& entry) {
      const auto& imports = entry.second.dependency();
      const bool ready = std::all_of(imports.begin(), imports.end(), [&pool](const std::string& name) {
        return pool->FindFileByName(name) != nullptr;
      });
      return ready && pool->BuildFile(entry.second) != nullptr && entry.second.AppendToString(&bytes);
    });
    if (built == 0) {
      return internal(fmt::format("the server's schema is not valid, in {}", files.begin()->first));
    }
  }
  return Schema{pool, bytes};
}

}  // namespace

std::string address_to_dial(const Provider& provider, const Runtime& runtime) {
  const bool wants_grpc = runtime.settings().client.protocol == ClientSettings::Protocol::grpc ||
                          !provider.speaks(kNativeProtocol);
  return fmt::format("{}://{}",
                     wants_grpc && provider.speaks(kGrpcProtocol) ? kGrpcProtocol : kNativeProtocol,
                     provider.address);
}

Result<std::vector<std::string>> ask_for_interfaces(Runtime& runtime, const Informant& informant) {
  reflection::ServerReflectionRequest request;
  request.mutable_list_services();
  const auto response = ask(runtime, informant, request);
  if (!response) return response.error();
  std::vector<std::string> names;
  for (const auto& service : response->list_services_response().service()) names.push_back(service.name());
  return names;
}

Result<Schema> ask_for_schema(Runtime& runtime, const Informant& informant, const std::string& name) {
  reflection::ServerReflectionRequest request;
  request.set_file_containing_symbol(valid_utf8(name));
  Files files;
  Status gathered = add_files(ask(runtime, informant, request), files);
  if (!gathered && gathered.error().code() == Code::not_found) {
    const auto others = ask_for_interfaces(runtime, informant);
    return not_found(
        fmt::format("the server has no schema of {}{}", name, others ? did_you_mean(name, *others) : ""));
  }
  if (gathered) gathered = add_imports(runtime, informant, files);
  return gathered ? build(std::move(files)) : gathered.error();
}

const pb::ServiceDescriptor& find_service(const Schema& schema, const std::string& name) {
  const pb::ServiceDescriptor* service = schema.pool->FindServiceByName(name);
  if (service == nullptr) throw Exception(not_found(fmt::format("{} is not an interface", name)));
  return *service;
}

const pb::MethodDescriptor& find_method(const Schema& schema, Method method) {
  const pb::ServiceDescriptor& service = find_service(schema, std::string(method.interface()));
  std::vector<std::string> names;
  for (int index = 0; index < service.method_count(); ++index) {
    if (names.emplace_back(service.method(index)->name()) == method.name()) return *service.method(index);
  }
  throw Exception(not_found(fmt::format("{} has no method '{}'{}", method.interface(), method.name(),
                                        did_you_mean(method.name(), names))));
}

bool is_idempotent(const pb::MethodDescriptor& method) {
  return method.options().idempotency_level() != pb::MethodOptions::IDEMPOTENCY_UNKNOWN;
}

}  // namespace roost::cli
