#include <google/protobuf/descriptor.h>

#include "admin/standard_services.h"
#include "roost/base/text.h"
#include "roost/v1/pages.pb.h"

namespace roost::admin {
namespace {

const google::protobuf::ServiceDescriptor& schema_of(const char* service) {
  return *v1::PageRequest::descriptor()->file()->FindServiceByName(service);
}

Result<std::string> serve(const Pages& pages, const std::string& bytes) {
  v1::PageRequest request;
  if (!request.ParseFromString(bytes)) return invalid_argument("the request is not a valid PageRequest");
  const auto found = pages.find(request.path());
  if (found == pages.end()) {
    std::vector<std::string> paths;
    for (const auto& [path, page] : pages) paths.push_back(path);
    return not_found(
        fmt::format("there is no page {}{}", request.path(), did_you_mean(request.path(), paths)));
  }
  Result<Page> page = found->second();
  if (!page) return page.error();
  v1::PageReply reply;
  reply.set_content_type(std::move(page->content_type));
  reply.set_body(std::move(page->body));
  return reply.SerializeAsString();
}

class PageService final : public UntypedService {
 public:
  explicit PageService(Pages pages) : UntypedService(schema_of("Pages")), pages_(std::move(pages)) {}

 private:
  Result<std::string> on_call(WorkerContext& /*context*/, const std::string& request) override {
    return serve(pages_, request);
  }

  const Pages pages_;
};

class ProbeService final : public UntypedService {
 public:
  explicit ProbeService(Pages probes) : UntypedService(schema_of("Probes")), probes_(std::move(probes)) {}

 private:
  Reply<std::string> on_call(Context& /*context*/, const std::string& request) override {
    co_return serve(probes_, request);
  }

  const Pages probes_;
};

}  // namespace

std::unique_ptr<Service> make_pages(Pages pages) { return std::make_unique<PageService>(std::move(pages)); }

std::unique_ptr<Service> make_probes(Pages probes) {
  return std::make_unique<ProbeService>(std::move(probes));
}

}  // namespace roost::admin
