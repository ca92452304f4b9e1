#include "zk/session.h"

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "io/countdown.h"

namespace roost::zk {
namespace {

constexpr Duration kFirstPatience = std::chrono::milliseconds(500);

// A path that ends in a slash is not valid, and in a transaction makes the C client free memory that is not
// its own.
std::string absolute(const Location& location, const std::string& path) {
  return path == "/" && !location.chroot.empty() ? location.chroot : location.chroot + path;
}

}  // namespace

Session::Session(Location location, ZooKeeperSettings settings, const Log& log)
    : location_(std::move(location)), settings_(std::move(settings)), loop_("roost-zookeeper", log) {
  loop_.post([this] { open(); });
}

// Closing a handle while replies are arriving leaves its ephemeral nodes until the session times out.
Session::~Session() {
  const Countdown quiet;
  loop_.post([this, quiet] { connected_ ? tasks_.when_empty([quiet] { quiet.arrive(); }) : quiet.arrive(); });
  quiet.wait_for(settings_.wait);

  const Countdown closed;
  loop_.post([this, closed] {
    connected_ = false;
    timer_.cancel();
    handle_.reset();
    tasks_.when_empty([closed] { closed.arrive(); });
  });
  closed.wait();
  loop_.stop();
}

void Session::open() {
  Handle::Events events{[this](Handle::State state) { on_state(state); },
                        [this](const std::string& path) { on_watch(path); }};
  if (std::vector<Endpoint> found = location_.resolve(); !found.empty()) addresses_ = std::move(found);
  auto handle = addresses_.empty()
                    ? unavailable("none of its names resolves")
                    : Handle::open(loop_, addresses_, settings_.session_timeout, access_, std::move(events));
  if (handle) {
    handle_ = std::move(*handle);
    // The client waits two thirds of a timeout for a silent server, and one that is starting may never answer
    // a connection that it took too early. A new handle starts at a random one.
    const Duration step = addresses_.size() > 1 ? kFirstPatience : settings_.retry_longest;
    patience_ = std::min(patience_ + step, timeout());
    return await_connection(loop_.now() + patience_);
  }
  if (std::exchange(trouble_, handle.error().message()) != trouble_) {
    loop_.log().warn("{}", unreachable().message());
  }
  timer_.start(loop_.timers(), loop_.now() + backoff_.next(loop_.random()));
}

void Session::await_connection(TimePoint until) {
  give_up_at_ = until;
  timer_.start(loop_.timers(), std::min(until, loop_.now() + settings_.retry_longest));
}

bool Session::has_new_address() const {
  const std::vector<Endpoint> found = location_.resolve();
  return std::any_of(found.begin(), found.end(), [this](const Endpoint& address) {
    return std::count(addresses_.begin(), addresses_.end(), address) == 0;
  });
}

void Session::on_state(Handle::State state) {
  if (state == Handle::State::connected) return on_connected();
  if (state == Handle::State::expired) {
    loop_.log().warn("the ZooKeeper session has expired; opening a new one");
    drop_handle("the session expired");
    return open();
  }
  if (state == Handle::State::refused) {
    loop_.log().error("{} takes no digest credentials; will keep trying", location_.to_string());
    drop_handle("it takes no digest credentials");
    return timer_.start(loop_.timers(), loop_.now() + settings_.retry_longest);
  }
  if (!connected_) return;
  on_disconnected("the connection was lost");
  loop_.log().warn("lost the connection to {}; calls go on from the cached lists", location_.to_string());
  await_connection(loop_.now() + timeout());
}

void Session::on_connected() {
  connected_ = true;
  out_of_touch_since_ = TimePoint::max();
  timer_.cancel();
  backoff_.reset();
  patience_ = {};
  timeout_ = handle_->session_timeout();
  const bool fresh = std::exchange(id_, handle_->session_id()) != handle_->session_id();
  loop_.log().info("connected to {} ({} session {:#x}, timeout {})", location_.to_string(),
                   fresh ? "new" : "same", static_cast<std::uint64_t>(id_), format_duration(timeout()));
  notify(nullptr, [fresh](Listener& listener) { listener.on_connected(fresh); });
}

// The client never gives a session up by itself, and a server that has lost its data refuses the old
// session without a word. So after a whole timeout without a connection, we start anew; and sooner
// if a server has moved, since a handle's addresses are fixed.
void Session::on_timer() {
  const bool overdue = loop_.now() >= give_up_at_;
  if (handle_ && !overdue && !has_new_address()) return await_connection(give_up_at_);
  if (id_ != 0) {
    loop_.log().info("giving up the ZooKeeper session {}",
                     overdue ? fmt::format("after {} without a connection", format_duration(timeout()))
                             : "to reach a server at its new address");
  }
  drop_handle(trouble_);
  open();
}

void Session::on_disconnected(std::string trouble) {
  connected_ = false;
  rely_on_copy_from(loop_.now());
  trouble_ = std::move(trouble);
  notify(nullptr, [](Listener& listener) { listener.on_disconnected(); });
}

void Session::drop_handle(std::string trouble) {
  if (connected_) on_disconnected(std::move(trouble));
  id_ = 0;
  watches_ = {};
  handle_.reset();
}

Error Session::unreachable() const {
  return {Code::unavailable, fmt::format("registry unreachable: {}: {}", location_.to_string(), trouble_),
          Execution::did_not_run, Cause::registry_unreachable};
}

void Session::listen(const std::string& path, const std::shared_ptr<Listener>& listener) {
  std::erase_if(listeners_, [](const auto& entry) { return entry.second.expired(); });
  listeners_.emplace(path, listener);
}

void Session::on_watch(const std::string& absolute_path) {
  watches_.release(absolute_path);
  const std::string path = absolute_path.substr(location_.chroot.size());
  for (const std::string& listened : {path, path.substr(0, path.rfind('/'))}) {
    notify(&listened, [&path](Listener& listener) { listener.on_change(path); });
  }
}

// Tells the listeners of `path`, or all of them.
void Session::notify(const std::string* path, const std::function<void(Listener&)>& tell) {
  const auto [first, last] =
      path != nullptr ? listeners_.equal_range(*path) : std::pair(listeners_.begin(), listeners_.end());
  for (const auto& [listened, weak] : std::vector(first, last)) {
    if (const auto listener = weak.lock()) tell(*listener);
  }
}

asio::awaitable<std::vector<Response>> Session::send_all(std::vector<Request> requests) {
  auto start = [this](auto resume, const std::vector<Request>& batch) {
    struct Gather {
      decltype(resume) handler;
      std::vector<Response> responses;
      std::size_t awaited;
    };
    const auto gather = std::make_shared<Gather>(
        Gather{std::move(resume), std::vector<Response>(batch.size()), batch.size()});
    const auto finish = [gather] { std::move(gather->handler)(std::move(gather->responses)); };
    if (!connected_ || batch.empty()) return asio::post(loop_.context(), finish);
    for (std::size_t index = 0; index < batch.size(); ++index) {
      handle_->submit(batch[index], [gather, finish, index](Response&& response) {
        gather->responses[index] = std::move(response);
        if (--gather->awaited == 0) finish();
      });
    }
  };
  return asio::async_initiate<const asio::use_awaitable_t<>&, void(std::vector<Response>)>(
      start, asio::use_awaitable, std::move(requests));
}

asio::awaitable<Response> Session::send(Request request) {
  std::vector<Request> batch;
  batch.push_back(std::move(request));
  std::vector<Response> responses = co_await send_all(std::move(batch));
  co_return std::move(responses.front());
}

asio::awaitable<Response> Session::get(const std::string& path, Watch watch) {
  return send({Request::Kind::get, absolute(location_, path), watch, {}});
}

asio::awaitable<Response> Session::exists(const std::string& path, Watch watch) {
  return send({Request::Kind::exists, absolute(location_, path), watch, {}});
}

asio::awaitable<Response> Session::commit(Transaction writes) {
  for (Write& write : writes) write.path = absolute(location_, write.path);
  Request request{Request::Kind::commit, {}, Watch::no, writes};
  Response response = co_await send(std::move(request));
  co_return co_await explained(std::move(response), std::move(writes));
}

// Creating and removing are for the parent to allow.
asio::awaitable<Response> Session::explained(Response refusal, Transaction writes) {
  if (refusal.outcome != Outcome::denied) co_return refusal;
  for (const Write& write : writes) {
    if (write.kind == Write::Kind::check) continue;
    const std::size_t end =
        write.kind == Write::Kind::set ? write.path.size() : std::max<std::size_t>(write.path.rfind('/'), 1);
    Request request{Request::Kind::writers, write.path.substr(0, end), Watch::no, {}};
    const Response acl = co_await send(std::move(request));
    if (!acl.ok() || access_.is_among(acl.writers)) continue;
    refusal.detail = fmt::format("not authorised at {}: {}", write.path.substr(0, end),
                                 access_.explain_refusal(acl.writers));
    break;
  }
  co_return refusal;
}

asio::awaitable<std::vector<Response>> Session::get_and_watch_all(std::vector<std::string> paths) {
  std::vector<Request> requests;
  std::vector<bool> watched;
  for (std::string& path : paths) {
    watched.push_back(watches_.reserve(path = absolute(location_, path)));
    requests.push_back({Request::Kind::get, path, watched.back() ? Watch::yes : Watch::no, {}});
  }
  std::vector<Response> responses = co_await send_all(std::move(requests));
  for (std::size_t index = 0; index < paths.size(); ++index) {
    responses[index].watched = watched[index] && responses[index].ok();
    if (!responses[index].ok()) watches_.release(paths[index]);
  }
  co_return responses;
}

asio::awaitable<Response> Session::watch_children(std::string path) {
  const Request request{Request::Kind::children, absolute(location_, path), Watch::yes, {}};
  for (;;) {
    Response listed = co_await send(request);
    if (!listed.missing()) co_return listed;
    Response found = co_await exists(path, Watch::yes);
    if (!found.ok()) co_return found;
  }
}

asio::awaitable<Status> Session::create_path(std::string path) {
  path = absolute(location_, path);
  std::vector<Request> creations;
  Transaction writes;
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    creations.push_back(
        {Request::Kind::commit, {}, Watch::no, {{Write::Kind::create, path.substr(0, end), {}}}});
    writes.insert(writes.begin(), creations.back().writes.front());
  }
  // ZooKeeper keeps them in order. Only the last counts: a parent may exist where we may not create it.
  const std::vector<Response> responses = co_await send_all(std::move(creations));
  if (responses.back().ok() || responses.back().outcome == Outcome::node_exists) co_return Status();
  const auto denied = std::find_if(responses.begin(), responses.end(), [](const Response& response) {
    return response.outcome == Outcome::denied;
  });
  const Response& refusal = denied != responses.end() ? *denied : responses.back();
  const Response failure = co_await explained(refusal, std::move(writes));
  co_return failure.error("create " + path);
}

}  // namespace roost::zk
