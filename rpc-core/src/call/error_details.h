#pragma once

#include "roost/base/metadata.h"

// An error's details travel as gRPC sends them: a google.rpc.Status, in the reply's metadata.
namespace roost::detail {

inline constexpr std::string_view kDetailsKey = "grpc-status-details-bin";

// Returns the error to send with it, whose text may have been shortened so that the two agree.
Error pack_details(const Error& error, Metadata& metadata);
// The error, with whatever details the metadata holds, if they fit it.
Error unpack_details(Error error, const Metadata& metadata);
// False for a success, and for details that name another code, as those passed on from a nested call may.
bool details_fit(std::string_view packed, Code code);

}  // namespace roost::detail
