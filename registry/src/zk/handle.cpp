#include "zk/handle.h"

#include <zookeeper/zookeeper.h>

#include <list>

#include "zk/client_socket.h"

namespace roost::zk {
namespace {

using std::chrono::milliseconds;

Outcome to_outcome(int code) {
  switch (code) {
    case ZOK:
      return Outcome::ok;
    case ZNONODE:
      return Outcome::no_node;
    case ZNODEEXISTS:
      return Outcome::node_exists;
    case ZBADVERSION:
      return Outcome::bad_version;
    case ZNOTEMPTY:
      return Outcome::not_empty;
    case ZNOAUTH:
    case ZAUTHFAILED:
      return Outcome::denied;
    case ZCONNECTIONLOSS:
    case ZOPERATIONTIMEOUT:
    case ZINVALIDSTATE:
    case ZSESSIONEXPIRED:
    case ZSESSIONMOVED:
    case ZCLOSING:
    case ZSYSTEMERROR:           // The client could not open a socket.
    case ZRUNTIMEINCONSISTENCY:  // It dropped a connection whose replies were out of order.
    case ZTHROTTLEDOP:           // The server is overloaded, and asks for a repeat.
      return Outcome::disconnected;
    default:
      return Outcome::failed;
  }
}

// The client takes an IPv6 address without brackets. It moves two places along the list after each failure,
// so of an even number it would try only half, and might never pause.
std::string host_list(std::vector<Endpoint> addresses) {
  if (addresses.size() % 2 == 0) addresses.push_back(addresses.front());
  std::string hosts;
  for (const Endpoint& server : addresses) {
    hosts += fmt::format("{}{}:{}", hosts.empty() ? "" : ",", server.host(), server.port());
  }
  return hosts;
}

// Anyone may read, and only the writers may do more. With no writers, anyone may do anything.
class Acl {
 public:
  explicit Acl(std::vector<Identity> writers) : writers_(std::move(writers)) {
    entries_.push_back({writers_.empty() ? ZOO_PERM_ALL : ZOO_PERM_READ, ZOO_ANYONE_ID_UNSAFE});
    for (Identity& writer : writers_) {
      entries_.push_back({ZOO_PERM_ALL, {writer.scheme.data(), writer.id.data()}});
    }
    vector_ = {static_cast<std::int32_t>(entries_.size()), entries_.data()};
  }
  Acl(const Acl&) = delete;
  Acl& operator=(const Acl&) = delete;

  const ACL_vector* get() const { return &vector_; }

 private:
  std::vector<Identity> writers_;
  std::vector<ACL> entries_;
  ACL_vector vector_{};
};

zoo_op_t to_op(const Write& write, const Acl& acl) {
  zoo_op_t op{};
  const char* path = write.path.c_str();
  const int size = static_cast<int>(write.data.size());
  if (write.kind == Write::Kind::set) {
    zoo_set_op_init(&op, path, write.data.data(), size, write.version, nullptr);
  } else if (write.kind == Write::Kind::remove) {
    zoo_delete_op_init(&op, path, write.version);
  } else if (write.kind == Write::Kind::check) {
    zoo_check_op_init(&op, path, write.version);
  } else {
    const int mode = write.kind == Write::Kind::create_ephemeral ? ZOO_EPHEMERAL : ZOO_PERSISTENT;
    zoo_create_op_init(&op, path, write.data.data(), size, acl.get(), mode, nullptr, 0);
  }
  return op;
}

class ClientHandle final : public Handle {
 public:
  ClientHandle(EventLoop& loop, const Access& access, Events events)
      : loop_(loop), acl_(access.writers()), credentials_(access.credentials()), events_(std::move(events)) {}
  ClientHandle(const ClientHandle&) = delete;
  ClientHandle& operator=(const ClientHandle&) = delete;

  // Closing may drop completions, so the requests are kept here and what is left of them fails.
  ~ClientHandle() override {
    if (handle_ != nullptr) zookeeper_close(handle_);
    for (Pending& pending : pending_) loop_.post([done = std::move(pending.done)] { done({}); });
  }

  Status connect(const std::vector<Endpoint>& addresses, Duration timeout) {
    const auto timeout_ms = static_cast<int>(std::chrono::duration_cast<milliseconds>(timeout).count());
    // The client's own log would repeat each failed attempt on standard error. The session reports instead.
    const log_callback_fn discard = [](const char* /*line*/) {};
    handle_ = zookeeper_init2(host_list(addresses).c_str(), on_event, timeout_ms, nullptr, this,
                              ZOO_NO_LOG_CLIENTENV, discard);
    if (handle_ == nullptr) return unavailable(std::system_category().message(errno));
    // By default the list is parsed again on every turn of the client's loop.
    zoo_set_servers_resolution_delay(handle_, -1);
    return {};
  }

  void submit(const Request& request, std::function<void(Response)> done) override {
    const auto position = pending_.emplace(pending_.end());
    position->owner = this;
    position->position = position;
    position->done = std::move(done);
    if (const int code = issue(request, *position); code != ZOK) finish(&*position, code);
  }

  std::int64_t session_id() const override { return zoo_client_id(handle_)->client_id; }
  Duration session_timeout() const override { return milliseconds(zoo_recv_timeout(handle_)); }

 private:
  struct Pending {
    ClientHandle* owner = nullptr;
    std::list<Pending>::iterator position;
    std::function<void(Response)> done;
    mutable Response response;  // The client's thread fills it in.
    std::vector<zoo_op_result_t> results;
  };

  int issue(const Request& request, Pending& pending) {
    // The loop may not have heard yet. Given a transaction after its session has expired, the client frees
    // memory that is not its own.
    if (zoo_state(handle_) != ZOO_CONNECTED_STATE) return ZCONNECTIONLOSS;
    const char* path = request.path.c_str();
    const int watch = request.watch == Watch::yes ? 1 : 0;
    if (request.kind == Request::Kind::get) return zoo_aget(handle_, path, watch, on_data, &pending);
    if (request.kind == Request::Kind::exists) return zoo_aexists(handle_, path, watch, on_stat, &pending);
    if (request.kind == Request::Kind::children) {
      return zoo_aget_children2(handle_, path, watch, on_names, &pending);
    }
    if (request.kind == Request::Kind::writers) return zoo_aget_acl(handle_, path, on_acl, &pending);
    std::vector<zoo_op_t> ops(request.writes.size());
    std::transform(request.writes.begin(), request.writes.end(), ops.begin(),
                   [this](const Write& write) { return to_op(write, acl_); });
    pending.results.resize(ops.size());
    return zoo_amulti(handle_, static_cast<int>(ops.size()), ops.data(), pending.results.data(), on_commit,
                      &pending);
  }

  // Runs `task` on the loop, unless this handle has gone by then.
  void post(std::function<void()> task) {
    loop_.post([alive = std::weak_ptr(alive_), task = std::move(task)] {
      if (!alive.expired()) task();
    });
  }

  // The rest runs on the client's threads.

  static Response& response_of(const void* context) { return static_cast<const Pending*>(context)->response; }

  static void finish(const void* context, int code) {
    const auto& pending = *static_cast<const Pending*>(context);
    pending.response.outcome = to_outcome(code);
    pending.response.detail = zerror(code);
    pending.owner->post([owner = pending.owner, position = pending.position] {
      const auto done = std::move(position->done);
      Response response = std::move(position->response);
      owner->pending_.erase(position);
      done(std::move(response));
    });
  }

  static void on_commit(int code, const void* context) { finish(context, code); }

  static void on_stat(int code, const Stat* stat, const void* context) {
    if (code == ZOK) {
      response_of(context).version = stat->version;
      response_of(context).owner = stat->ephemeralOwner;
    }
    finish(context, code);
  }

  static void on_data(int code, const char* data, int size, const Stat* stat, const void* context) {
    if (code == ZOK && size > 0) response_of(context).data.assign(data, static_cast<std::size_t>(size));
    on_stat(code, stat, context);
  }

  static void on_names(int code, const String_vector* names, const Stat* stat, const void* context) {
    if (code == ZOK) {
      response_of(context).children.assign(names->data, names->data + names->count);
      response_of(context).birth = stat->ctime + stat->czxid;
    }
    finish(context, code);
  }

  static void on_acl(int code, ACL_vector* acl, Stat* /*stat*/, const void* context) {
    for (const ACL& entry :
         code == ZOK ? std::span(acl->data, static_cast<std::size_t>(acl->count)) : std::span<ACL>()) {
      if ((entry.perms & ZOO_PERM_WRITE) != 0) {
        response_of(context).writers.push_back({entry.id.scheme, entry.id.id});
      }
    }
    finish(context, code);
  }

  // The client rejects credentials between two attempts to connect. Once it has them, it sends them ahead of
  // any request, on each connection.
  bool authenticate(zhandle_t* handle) {
    authenticated_ = authenticated_ || credentials_.empty() ||
                     zoo_add_auth(handle, "digest", credentials_.data(),
                                  static_cast<int>(credentials_.size()), nullptr, nullptr) == ZOK;
    return authenticated_;
  }

  static void on_event(zhandle_t* handle, int type, int state, const char* path, void* context) {
    auto& self = *static_cast<ClientHandle*>(context);
    if (type != ZOO_SESSION_EVENT) {
      return self.post(
          [on_watch = self.events_.on_watch, changed = std::string(path)] { on_watch(changed); });
    }
    if (state == ZOO_CONNECTED_STATE) {
      if (!self.authenticate(handle)) return;  // The connection has gone again.
      sockaddr_storage server{};
      socklen_t size = sizeof server;
      if (zookeeper_get_connected_host(handle, static_cast<sockaddr*>(static_cast<void*>(&server)), &size) !=
          nullptr) {
        hide_sockets_from_exec(server, size);
      }
    }
    State reported = state == ZOO_CONNECTED_STATE ? State::connected : State::disconnected;
    if (state == ZOO_EXPIRED_SESSION_STATE) reported = State::expired;
    if (state == ZOO_AUTH_FAILED_STATE) reported = State::refused;
    self.post([on_state = self.events_.on_state, reported] { on_state(reported); });
  }

  EventLoop& loop_;
  const Acl acl_;
  const std::string credentials_;
  bool authenticated_ = false;  // For the client's threads.
  const Events events_;
  const std::shared_ptr<int> alive_ = std::make_shared<int>();
  std::list<Pending> pending_;
  zhandle_t* handle_ = nullptr;
};

}  // namespace

Result<std::unique_ptr<Handle>> Handle::open(EventLoop& loop, const std::vector<Endpoint>& addresses,
                                             Duration session_timeout, const Access& access, Events events) {
  auto handle = std::make_unique<ClientHandle>(loop, access, std::move(events));
  if (Status connecting = handle->connect(addresses, session_timeout); !connecting) {
    return connecting.error();
  }
  return std::unique_ptr<Handle>(std::move(handle));
}

}  // namespace roost::zk
