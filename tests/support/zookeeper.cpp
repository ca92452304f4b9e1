#include "support/zookeeper.h"

#include <zookeeper/zookeeper.h>

#include <mutex>
#include <span>

#include "support/eventually.h"

namespace roost::test {
namespace {

// One of the server's four-letter commands.
std::string ask(const Endpoint& server, std::string_view command, std::chrono::milliseconds patience) {
  const Socket socket = Socket::connect(server);
  std::string reply;
  for (bool open = socket.send(command); open && socket.readable(patience);) {
    const std::string part = socket.receive();
    reply += part;
    open = !part.empty();
  }
  return reply;
}

// The port opens before sessions are taken, and a connection made that early may never be answered or closed.
bool takes_sessions(const Endpoint& server) {
  return ask(server, "srvr", 500ms).find("Mode: ") != std::string::npos;
}

// True if the node was there.
bool found(int code) {
  if (code != ZOK && code != ZNONODE) throw std::runtime_error(zerror(code));
  return code == ZOK;
}

}  // namespace

ZooKeeperServer::ZooKeeperServer(std::size_t id, std::vector<std::string> peers)
    : port_(Socket::reserve()), seat_(std::move(peers)) {
  seat_.insert(seat_.begin(), std::to_string(id));
}

void ZooKeeperServer::launch() {
  // The C client formats addresses for its log in one static buffer, on which a test's many handles would
  // race.
  static std::once_flag silenced;
  std::call_once(silenced, zoo_set_debug_level, ZooLogLevel{});
  std::vector<std::string> command{ROOST_SOURCE_DIR "/tools/scripts/zookeeper.sh", files_.path(),
                                   std::to_string(endpoint().port()), endpoint().host()};
  command.insert(command.end(), seat_.begin(), seat_.end());
  process_.emplace(std::move(command));
}

void ZooKeeperServer::await() {
  if (!eventually([this] { return !process_->running() || takes_sessions(endpoint()); }) ||
      !process_->running()) {
    throw std::runtime_error("ZooKeeper did not start: " + process_->output());
  }
}

bool ZooKeeperServer::leads() const {
  return process_ && ask(endpoint(), "srvr", kPatience).find("Mode: leader") != std::string::npos;
}

bool ZooKeeperServer::has_session(std::int64_t id) const {
  const std::string dump = ask(endpoint(), "dump", kPatience);
  // Its list of all sessions misses one that is being renewed, so this reads those that hold ephemeral nodes.
  const std::size_t start = dump.find("Sessions with Ephemerals");
  if (start == std::string::npos) throw std::runtime_error("ZooKeeper gave no list of sessions: " + dump);
  return dump.find(fmt::format("{:#x}:\n\t/", id), start) != std::string::npos;
}

Ensemble::Ensemble() {
  for (Socket& port : peer_ports) port = Socket::reserve();
  std::vector<std::string> peers(3);
  for (std::size_t index = 0; index < peers.size(); ++index) {
    peers[index] =
        fmt::format("{}:{}", peer_ports.at(index).address(), peer_ports.at(index + 3).local().port());
  }
  while (servers.size() < peers.size()) servers.emplace_back(servers.size() + 1, peers);
  start();
}

void Ensemble::start() {
  for (ZooKeeperServer& server : servers) server.launch();
  for (ZooKeeperServer& server : servers) server.await();
}

std::string Ensemble::addresses() const {
  std::vector<Endpoint> all;
  for (const ZooKeeperServer& server : servers) all.push_back(server.endpoint());
  return fmt::format("{}", fmt::join(all, ","));
}

Observer::Observer(const ZooKeeperServer& server)
    : handle_(zookeeper_init2(server.endpoint().to_string().c_str(), nullptr, 60'000, nullptr, nullptr,
                              ZOO_NO_LOG_CLIENTENV, [](const char* /*line*/) {})) {
  if (handle_ == nullptr || !eventually([this] { return zoo_state(handle_) == ZOO_CONNECTED_STATE; })) {
    throw std::runtime_error("the observer could not connect");
  }
}

Observer::~Observer() { zookeeper_close(handle_); }

std::optional<Observer::Node> Observer::node(const std::string& path) const {
  std::string data(std::size_t{16} << 10, '\0');
  int size = static_cast<int>(data.size());
  Stat stat{};
  if (!found(zoo_get(handle_, path.c_str(), 0, data.data(), &size, &stat))) return std::nullopt;
  return Node{data.substr(0, static_cast<std::size_t>(std::max(size, 0))), stat.ephemeralOwner};
}

std::set<std::string> Observer::children(const std::string& path) const {
  String_vector names{};
  if (!found(zoo_get_children(handle_, path.c_str(), 0, &names))) return {};
  std::set<std::string> listed(names.data, names.data + names.count);
  deallocate_String_vector(&names);
  return listed;
}

void Observer::put(const std::string& path, const std::string& data) const {
  const auto create = [this](const std::string& node, const std::string& contents) {
    return zoo_create(handle_, node.c_str(), contents.data(), static_cast<int>(contents.size()),
                      &ZOO_OPEN_ACL_UNSAFE, 0, nullptr, 0);
  };
  for (std::size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    create(path.substr(0, end), {});
  }
  const int code = create(path, data);
  found(code == ZNODEEXISTS ? zoo_set(handle_, path.c_str(), data.data(), static_cast<int>(data.size()), -1)
                            : code);
}

void Observer::remove(const std::string& path) const {
  std::list<std::string> paths{path};
  for (const std::string& parent : paths) {  // It grows as it is walked.
    for (const std::string& name : children(parent)) paths.push_back(fmt::format("{}/{}", parent, name));
  }
  paths.reverse();
  for (const std::string& node : paths) {
    found(zoo_delete(handle_, node.c_str(), -1));
  }
}

void Observer::make_read_only(const std::string& path) const {
  found(zoo_set_acl(handle_, path.c_str(), -1, &ZOO_READ_ACL_UNSAFE));
}

std::set<std::string> Observer::access(const std::string& path) const {
  ACL_vector entries{};
  Stat stat{};
  if (!found(zoo_get_acl(handle_, path.c_str(), &entries, &stat))) return {};
  std::set<std::string> described;
  for (const ACL& entry : std::span(entries.data, static_cast<std::size_t>(entries.count))) {
    const std::string_view id = entry.id.id;
    described.insert(
        fmt::format("{} {}", id.substr(0, id.find(':')), entry.perms == ZOO_PERM_READ ? "reads" : "writes"));
  }
  deallocate_ACL_vector(&entries);
  return described;
}

}  // namespace roost::test
