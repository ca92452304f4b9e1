#pragma once

#include <span>
#include <string>
#include <vector>

#include "roost/base/result.h"
#include "zk/operation.h"

namespace roost::zk {

// Who this process is to ZooKeeper, and who may write to the nodes that it creates.
class Access {
 public:
  // Takes the settings of those names. Its errors never hold the password.
  static Result<Access> parse(std::string_view credentials, std::string_view writers);

  // "user:password", or empty.
  const std::string& credentials() const { return credentials_; }
  // Its own identity first. With none, nodes are open to all.
  const std::vector<Identity>& writers() const { return writers_; }
  bool is_among(std::span<const Identity> allowed) const;
  // Why a node with these writers would refuse it.
  std::string explain_refusal(std::span<const Identity> allowed) const;

 private:
  std::string credentials_;
  std::vector<Identity> writers_;
};

}  // namespace roost::zk
