#include "testing/memory_network.h"

#include <boost/asio/post.hpp>
#include <deque>

#include "wire/bytes.h"
#include "wire/frame.h"

namespace roost::test {
namespace {

// The bytes begin with a frame, since a stream takes each write whole.
bool holds_reply(std::string_view bytes) {
  wire::ByteReader reader(bytes);
  while (reader.integer<std::uint8_t>() == wire::kMagic) {
    reader.bytes(1);
    if (static_cast<wire::FrameType>(reader.integer<std::uint8_t>()) == wire::FrameType::response) {
      return true;
    }
    reader.bytes(1);
    reader.bytes(reader.integer<std::uint32_t>() + sizeof(wire::CallId));
    if (!reader.ok()) break;
  }
  return false;
}

class MemoryListener final : public Listener {
 public:
  MemoryListener(MemoryNetwork& network, EventLoop& loop, Callback on_connection)
      : network_(network), loop_(loop), on_connection_(std::move(on_connection)) {}

  Result<Endpoint> listen(const Endpoint& address, int /*backlog*/) override { return address_ = address; }
  void start() override { set(on_connection_); }
  void close() override { set(nullptr); }

 private:
  void set(const Callback& accept) {
    loop_.post([&network = network_, address = address_, accept] { network.host(address).accept = accept; });
  }

  MemoryNetwork& network_;
  EventLoop& loop_;
  Callback on_connection_;
  Endpoint address_;
};

}  // namespace

class MemoryNetwork::End final : public ByteStream {
 public:
  // `drops_any_reply` is null for a client's end.
  End(EventLoop& loop, Host& host, Endpoint remote, bool* drops_any_reply)
      : loop_(loop), host_(host), remote_(std::move(remote)), drops_any_reply_(drops_any_reply) {
    host_.ends.push_back(this);
  }
  End(const End&) = delete;
  End& operator=(const End&) = delete;
  ~End() override { leave(); }

  void join(End& other) {
    other_ = &other;
    other.other_ = this;
  }

  void cut() {
    broken_ = true;
    wake();
  }

  void wake() {
    if (!waiter_ || (!broken_ && (host_.frozen || inbox_.empty()))) return;
    if (!broken_ && inbox_.front().due > loop_.now()) {
      return arrival_.start(loop_.timers(), inbox_.front().due);
    }
    asio::post(loop_.context(), [waiter = std::move(waiter_)] { waiter->on_readable(); });
  }

  Transfer read_some(std::span<char> room) override {
    if (broken_) return reset();
    if (host_.frozen || inbox_.empty() || inbox_.front().due > loop_.now()) return {};
    Packet& next = inbox_.front();
    if (next.bytes.empty()) return {0, {}, true};
    const std::size_t count = next.bytes.view().copy(room.data(), room.size());
    next.bytes.consume(count);
    if (next.bytes.empty()) inbox_.pop_front();
    return {count};
  }

  Transfer write_some(std::span<const std::string_view> parts) override {
    if (broken_ || other_ == nullptr) return reset();
    Buffer bytes;
    for (const std::string_view part : parts) bytes.append(part);
    const std::size_t count = bytes.size();
    if (drops(bytes.view())) {
      other_->cut();
      cut();
    } else {
      send(std::move(bytes));
    }
    return {count};
  }

  Transfer write_file(const Attachment::Part& region) override {
    const auto bytes = Attachment(region).to_string();
    return bytes ? write_some(std::array<std::string_view, 1>{*bytes}) : Transfer{0, {}, true};
  }

  void wait_readable(std::shared_ptr<Waiter> waiter) override {
    waiter_ = std::move(waiter);
    wake();
  }
  void wait_writable(std::shared_ptr<Waiter> waiter) override {
    asio::post(loop_.context(), [waiter = std::move(waiter)] { waiter->on_writable(); });
  }
  void finish_writing() override { send({}); }

  void close() override {
    finish_writing();
    leave();
    asio::post(loop_.context(), [released = std::move(waiter_)] {});  // It may be the owner of this.
  }

  Duration input_age() override {
    return inbox_.empty() ? Duration() : clamp_wait(loop_.now() - inbox_.back().due);
  }
  void watch_for_death(Duration /*after*/, Duration /*timeout*/) override {}
  const Endpoint& remote() const override { return remote_; }

 private:
  // One without bytes is the end of the stream.
  struct Packet {
    TimePoint due;
    Buffer bytes;
  };

  static Transfer reset() { return {0, "Connection reset by peer"}; }

  bool drops(std::string_view bytes) {
    if (drops_any_reply_ == nullptr || !(host_.drops_next_reply || *drops_any_reply_) ||
        !holds_reply(bytes)) {
      return false;
    }
    (host_.drops_next_reply ? host_.drops_next_reply : *drops_any_reply_) = false;
    return true;
  }

  void send(Buffer bytes) {
    if (other_ == nullptr) return;
    other_->inbox_.push_back(
        {loop_.now() + (drops_any_reply_ != nullptr ? host_.latency : Duration()), std::move(bytes)});
    other_->wake();
  }

  void leave() {
    if (std::exchange(left_, true)) return;
    arrival_.cancel();
    if (other_ != nullptr) std::exchange(other_, nullptr)->other_ = nullptr;
    std::erase(host_.ends, this);
  }

  EventLoop& loop_;
  Host& host_;
  Endpoint remote_;
  bool* drops_any_reply_;
  End* other_ = nullptr;
  std::deque<Packet> inbox_;
  bool broken_ = false;
  bool left_ = false;
  std::shared_ptr<Waiter> waiter_;
  Timer arrival_{[this] { wake(); }};
};

void MemoryNetwork::thaw(Host& host) {
  host.frozen = false;
  for (End* end : host.ends) end->wake();
}

void MemoryNetwork::break_connections(Host& host) {
  for (End* end : host.ends) end->cut();
}

std::shared_ptr<Listener> MemoryNetwork::make_listener(LoopGroup& loops, const SocketOptions& /*options*/,
                                                       Listener::Callback on_connection) {
  return std::make_shared<MemoryListener>(*this, loops[0], std::move(on_connection));
}

Network::Dialing MemoryNetwork::dial(EventLoop& loop, const SocketOptions& /*options*/,
                                     const Endpoint& target, TimePoint /*deadline*/, Dialed done) {
  auto attempt = std::make_shared<Dialed>(std::move(done));
  asio::post(loop.context(), [this, &loop, target, weak = std::weak_ptr(attempt)] {
    if (const auto wanted = weak.lock()) (*wanted)(connect(loop, target));
  });
  return attempt;
}

Result<std::unique_ptr<ByteStream>> MemoryNetwork::connect(EventLoop& loop, const Endpoint& target) {
  Host& server = host(target);
  if (!server.accept) return cannot_connect(target, "Connection refused");
  auto near = std::make_unique<End>(loop, server, target, nullptr);
  auto far = std::make_unique<End>(loop, server, Endpoint("caller.test", ++last_port_), &drops_next_reply_);
  near->join(*far);
  server.accept(loop, std::move(far));
  return std::unique_ptr<ByteStream>(std::move(near));
}

}  // namespace roost::test
