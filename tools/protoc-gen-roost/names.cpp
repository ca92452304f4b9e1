#include "names.h"

#include <fmt/format.h>
#include <google/protobuf/compiler/cpp/names.h>
#include <google/protobuf/descriptor.pb.h>

#include <boost/algorithm/string/replace.hpp>

namespace roost::codegen {
namespace {

namespace pb = google::protobuf;

constexpr std::string_view kReserved =
    // Keywords.
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t"
    " class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float for friend"
    " goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private"
    " protected public register reinterpret_cast requires return short signed sizeof static static_assert"
    " static_cast struct switch template this thread_local throw true try typedef typeid typename typeof"
    " union unsigned using virtual void volatile wchar_t while xor xor_eq"
    // Macros that the compiler or the C library defines.
    " EOF NULL assert errno linux major minor offsetof stderr stdin stdout unix"
    // Names that the generated classes use.
    " Blocking Oneway RoostToken blocking kInterface oneway roost_channel ";

}  // namespace

std::string namespace_of(const pb::FileDescriptor& file) {
  return boost::algorithm::replace_all_copy(std::string(file.package()), ".", "::");
}

std::string class_of(const pb::Descriptor& message) {
  return pb::compiler::cpp::QualifiedClassName(&message);
}

std::string client_class_of(const pb::ServiceDescriptor& service) {
  return std::string(service.name()) + "Client";
}

std::string service_class_of(const pb::ServiceDescriptor& service) {
  return std::string(service.name()) + "Service";
}

std::string function_of(const pb::MethodDescriptor& method) {
  const std::string_view name = method.name();
  const bool taken = kReserved.find(fmt::format(" {} ", name)) != std::string_view::npos ||
                     name == client_class_of(*method.service()) ||
                     name == service_class_of(*method.service());
  return fmt::format("{}{}", name, taken ? "_" : "");
}

std::string descriptor_table_of(const pb::FileDescriptor& file) {
  if (file.options().optimize_for() == pb::FileOptions::LITE_RUNTIME) return "nullptr";
  std::string name = "&::descriptor_table_";
  for (const char character : file.name()) {
    const auto byte = static_cast<unsigned char>(character);
    name += std::isalnum(byte) != 0 ? std::string(1, character) : fmt::format("_{:x}", byte);
  }
  return name;
}

std::string stem_of(const pb::FileDescriptor& file) {
  return pb::compiler::cpp::StripProto(std::string(file.name()));
}

}  // namespace roost::codegen
