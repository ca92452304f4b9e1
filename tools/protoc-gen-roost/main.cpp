#include <google/protobuf/compiler/code_generator.h>
#include <google/protobuf/compiler/plugin.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream.h>

#include <memory>

#include "header.h"
#include "names.h"

namespace roost::codegen {
namespace {

namespace pb = google::protobuf;

class Generator final : public pb::compiler::CodeGenerator {
 public:
  bool Generate(const pb::FileDescriptor* file, const std::string& parameter,
                pb::compiler::GeneratorContext* context, std::string* error) const override {
    *error =
        parameter.empty() ? find_obstacle(*file) : "protoc-gen-roost takes no options, but got " + parameter;
    if (!error->empty()) return false;
    const std::unique_ptr<pb::io::ZeroCopyOutputStream> output(context->Open(stem_of(*file) + ".roost.h"));
    pb::io::CodedOutputStream(output.get()).WriteString(header_for(*file));
    return true;
  }

  std::uint64_t GetSupportedFeatures() const override { return FEATURE_PROTO3_OPTIONAL; }
};

}  // namespace
}  // namespace roost::codegen

int main(int argc, char** argv) {
  const roost::codegen::Generator generator;
  return google::protobuf::compiler::PluginMain(argc, argv, &generator);
}
