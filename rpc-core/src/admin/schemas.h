#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <memory>

// gRPC's own schemas, in a pool apart from the program's, so that the program may link them too.
namespace roost::admin {

const google::protobuf::ServiceDescriptor& standard_service(const std::string& name);

// Reads and writes a message of that pool by the names of its fields.
class Fields {
 public:
  explicit Fields(const google::protobuf::Descriptor& type);

  bool parse(const std::string& bytes) const { return message_->ParseFromString(bytes); }
  std::string serialize() const { return message_->SerializeAsString(); }

  bool has(const char* name) const;
  std::string text(const char* name) const;
  int number(const char* name) const;

  // On a repeated field, each adds a value.
  void set(const char* name, std::string value) const;
  void set(const char* name, int value) const;
  void set_enum(const char* name, const std::string& value) const;
  Fields child(const char* name) const;

 private:
  explicit Fields(std::shared_ptr<google::protobuf::Message> message) : message_(std::move(message)) {}
  const google::protobuf::FieldDescriptor* field(const char* name) const;

  std::shared_ptr<google::protobuf::Message> message_;
};

}  // namespace roost::admin
