#include "admin/standard_services.h"
#include "roost/server/untyped_service.h"
#include "roost/v1/pages.pb.h"

namespace roost::admin {
namespace {

class Pages final : public UntypedService {
 public:
  explicit Pages(const ServerSettings& settings)
      : UntypedService(*v1::PageRequest::descriptor()->file()->service(0)), settings_(settings) {}

 private:
  Result<std::string> on_call(WorkerContext& /*context*/, const std::string& bytes) override {
    v1::PageRequest request;
    if (!request.ParseFromString(bytes)) return invalid_argument("the request is not a valid PageRequest");
    const auto found = settings_.pages.find(request.path());
    if (found == settings_.pages.end()) return not_found(fmt::format("there is no page {}", request.path()));
    Result<Page> page = found->second();
    if (!page) return page.error();
    v1::PageReply reply;
    reply.set_content_type(std::move(page->content_type));
    reply.set_body(std::move(page->body));
    return reply.SerializeAsString();
  }

  const ServerSettings& settings_;
};

}  // namespace

std::unique_ptr<Service> make_pages(const ServerSettings& settings) {
  return std::make_unique<Pages>(settings);
}

}  // namespace roost::admin
