#pragma once

#include <google/protobuf/util/type_resolver.h>

#include <map>
#include <memory>

#include "roost/web/json.h"

namespace roost::web {

// Remembers the types that conversions have needed, so their pools must outlive its last use. For one thread.
class JsonTypes {
 public:
  static constexpr const char* kUrlPrefix = "type.googleapis.com";

  google::protobuf::util::TypeResolver* resolver_for(const google::protobuf::Descriptor& type);

 private:
  std::map<const google::protobuf::DescriptorPool*, std::shared_ptr<google::protobuf::util::TypeResolver>>
      resolvers_;
};

Result<std::string> from_json(std::string_view text, const google::protobuf::Descriptor& type,
                              JsonTypes& types);
Result<std::string> to_json(std::string_view bytes, const google::protobuf::Descriptor& type,
                            JsonTypes& types);

}  // namespace roost::web
