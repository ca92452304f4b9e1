#include "web/json_types.h"

#include <google/protobuf/type.pb.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <unordered_map>

namespace roost::web {
namespace {

namespace pb = google::protobuf;

// Protobuf asks for each type anew in every conversion, and copying one is cheaper than describing it.
class RememberingResolver final : public pb::util::TypeResolver {
 public:
  using Outcome = decltype(std::declval<TypeResolver>().ResolveEnumType({}, nullptr));

  explicit RememberingResolver(const pb::DescriptorPool* pool)
      : plain_(pb::util::NewTypeResolverForDescriptorPool(JsonTypes::kUrlPrefix, pool)) {}

  Outcome ResolveMessageType(const std::string& url, pb::Type* type) override {
    if (const auto known = types_.find(url); known != types_.end()) {
      type->MergeFrom(known->second);
      return {};
    }
    Outcome outcome = plain_->ResolveMessageType(url, type);
    if (outcome.ok()) (types_[url] = *type).clear_source_context();
    return outcome;
  }

  Outcome ResolveEnumType(const std::string& url, pb::Enum* type) override {
    return plain_->ResolveEnumType(url, type);
  }

 private:
  std::unique_ptr<TypeResolver> plain_;
  std::unordered_map<std::string, pb::Type> types_;
};

}  // namespace

// The generated pool lasts, so all share what is known of it.
pb::util::TypeResolver* JsonTypes::resolver_for(const pb::Descriptor& type) {
  const pb::DescriptorPool* pool = type.file()->pool();
  if (pool == pb::DescriptorPool::generated_pool()) {
    thread_local RememberingResolver generated(pool);
    return &generated;
  }
  auto& resolver = resolvers_[pool];
  if (!resolver) resolver = std::make_shared<RememberingResolver>(pool);
  return resolver.get();
}

}  // namespace roost::web
