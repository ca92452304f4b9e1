#include "call/error_details.h"

#include "base/text.h"
#include "roost/v1/errors.pb.h"

namespace roost::detail {
namespace {

// Short enough that no protocol cuts it again.
constexpr std::size_t kLongestText = 1024;

bool contradicts(const v1::RpcStatus& status, Code code) {
  return status.code() != 0 && status.code() != static_cast<int>(code);
}

}  // namespace

Error pack_details(const Error& error, Metadata& metadata) {
  v1::RpcStatus status;
  status.set_code(static_cast<int>(error.code()));
  status.set_message(valid_utf8(error.message().substr(0, kLongestText)));
  for (const ErrorDetail& detail : error.details()) {
    v1::RpcStatus::Any& any = *status.add_details();
    any.set_type_url("type.googleapis.com/" + detail.type);
    any.set_value(detail.value);
  }
  metadata.erase(kDetailsKey);
  metadata.add(kDetailsKey, status.SerializeAsString());
  return Error(error.code(), status.message(), error.execution(), error.cause())
      .with_details(error.details());
}

Error unpack_details(Error error, const Metadata& metadata) {
  const auto packed = metadata.get(kDetailsKey);
  v1::RpcStatus status;
  if (!packed || !status.ParseFromArray(packed->data(), static_cast<int>(packed->size()))) return error;
  if (contradicts(status, error.code())) return error;
  std::vector<ErrorDetail> details;
  for (const v1::RpcStatus::Any& any : status.details()) {
    details.push_back({any.type_url().substr(any.type_url().rfind('/') + 1), any.value()});
  }
  return error.with_details(std::move(details));
}

bool details_fit(std::string_view packed, Code code) {
  v1::RpcStatus status;
  const bool readable = status.ParseFromArray(packed.data(), static_cast<int>(packed.size()));
  return code != Code::ok && !(readable && contradicts(status, code));
}

}  // namespace roost::detail
