#pragma once

#include <memory>
#include <string>
#include <vector>

#include "roost/call/interceptor.h"

// Authentication by "authorization: Bearer <token>" metadata. On a plain connection, tokens travel in clear.
namespace roost {

// Refuses, as UNAUTHENTICATED, every call without one of the tokens. List the old and the new to rotate one.
// Throws roost::Exception if there is none, or if one is empty or holds a space or a control character.
std::shared_ptr<ServerInterceptor> require_bearer_token(std::vector<std::string> tokens);

// Sends the token with calls to these interfaces alone, since any server that gets it could use it.
// A call that has an authorization of its own keeps that. Throws as above, or if no interface is named.
std::shared_ptr<ClientInterceptor> send_bearer_token(const std::string& token,
                                                     std::vector<std::string> interfaces);

}  // namespace roost
