#include "admin/schemas.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>

#include <initializer_list>
#include <stdexcept>

namespace roost::admin {
namespace {

namespace pb = google::protobuf;

// A FileDescriptorSet, which the build makes from the system's grpc-proto.
constexpr std::initializer_list<unsigned char> kSchemas{
#include <standard_schemas.inc>
};

struct Pool {
  Pool() {
    pb::FileDescriptorSet files;
    if (!files.ParseFromArray(kSchemas.begin(), static_cast<int>(kSchemas.size()))) {
      throw std::logic_error("the standard schemas are damaged");
    }
    for (const pb::FileDescriptorProto& file : files.file()) descriptors.BuildFile(file);
  }

  pb::DescriptorPool descriptors;
  pb::DynamicMessageFactory messages{&descriptors};
};

// Never destroyed, since a server that is a static object may outlive it.
Pool& pool() {
  static auto* const kPool = new Pool;
  return *kPool;
}

}  // namespace

const pb::ServiceDescriptor& standard_service(const std::string& name) {
  return *pool().descriptors.FindServiceByName(name);
}

Fields::Fields(const pb::Descriptor& type) : message_(pool().messages.GetPrototype(&type)->New()) {}

const pb::FieldDescriptor* Fields::field(const char* name) const {
  return message_->GetDescriptor()->FindFieldByName(name);
}

bool Fields::has(const char* name) const {
  return message_->GetReflection()->HasField(*message_, field(name));
}

std::string Fields::text(const char* name) const {
  return message_->GetReflection()->GetString(*message_, field(name));
}

int Fields::number(const char* name) const {
  return message_->GetReflection()->GetInt32(*message_, field(name));
}

void Fields::set(const char* name, std::string value) const {
  const pb::Reflection& access = *message_->GetReflection();
  field(name)->is_repeated() ? access.AddString(message_.get(), field(name), std::move(value))
                             : access.SetString(message_.get(), field(name), std::move(value));
}

void Fields::set(const char* name, int value) const {
  const pb::Reflection& access = *message_->GetReflection();
  field(name)->is_repeated() ? access.AddInt32(message_.get(), field(name), value)
                             : access.SetInt32(message_.get(), field(name), value);
}

void Fields::set_enum(const char* name, const std::string& value) const {
  message_->GetReflection()->SetEnum(message_.get(), field(name),
                                     field(name)->enum_type()->FindValueByName(value));
}

Fields Fields::child(const char* name) const {
  const pb::Reflection& access = *message_->GetReflection();
  pb::Message* part = field(name)->is_repeated() ? access.AddMessage(message_.get(), field(name))
                                                 : access.MutableMessage(message_.get(), field(name));
  return Fields(std::shared_ptr<pb::Message>(message_, part));
}

}  // namespace roost::admin
