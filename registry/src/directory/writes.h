#pragma once

#include "zk/session.h"

// For the session's loop. A `term` is the node that a monitor holds as the elected one: once that has gone,
// none of its writes lands. Without one, nothing fences them.
namespace roost {

asio::awaitable<zk::Response> commit_in_term(zk::Session& session, std::optional<std::string> term,
                                             zk::Transaction writes);

// Makes the change, or if its node is missing, creates that with the change's data, and its parents.
asio::awaitable<Result<zk::Response>> change_or_create(zk::Session& session, std::optional<std::string> term,
                                                       zk::Write change);

}  // namespace roost
