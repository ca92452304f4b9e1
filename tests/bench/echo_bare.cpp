// The limit: Asio and Protobuf with no framework. A message is a length and its bytes, replies come in
// order, and there are no deadlines. With BARE_POLL set, it never sleeps. With BARE_HTTP set, the server
// takes JSON in HTTP/1.1 instead, one whole request to a read, and looks at no header.
#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <cstring>
#include <list>

#include "harness.h"
#include "messages.h"

namespace bench {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Tcp = asio::ip::tcp;
using Socket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;
using Length = std::uint32_t;

constexpr std::size_t kBatchBytes = std::size_t{64} << 10;
constexpr int kBatchMessages = 64;

// Bytes in a vector that only grows, so that it is never cleared or filled for nothing.
struct Bytes {
  char* extend(std::size_t count) {
    if (storage.size() < size + count) storage.resize(size + count);
    return storage.data() + std::exchange(size, size + count);
  }
  template <class Message>
  void append(const Message& message) {
    const auto length = static_cast<Length>(message.ByteSizeLong());
    std::memcpy(extend(sizeof length), &length, sizeof length);
    message.SerializeWithCachedSizesToArray(static_cast<std::uint8_t*>(static_cast<void*>(extend(length))));
  }

  std::vector<char> storage;
  std::size_t size = 0;
};

// Reads messages and batches writes, at either end.
template <class Message>
class Pipe {
 public:
  Pipe(Socket socket, std::function<void(Pipe&, const Message&)> on_message)
      : socket_(std::move(socket)), on_message_(std::move(on_message)) {
    socket_.set_option(Tcp::no_delay(true));
    socket_.non_blocking(true);
    read();
  }

  void send(const Message& message) {
    output_.append(message);
    if (++unflushed_ >= kBatchMessages || output_.size >= kBatchBytes) flush();
  }

  void flush() {
    unflushed_ = 0;
    if (writing_.size != 0 || output_.size == 0) return;
    error_code ignored;
    const std::size_t sent = socket_.write_some(asio::buffer(output_.storage.data(), output_.size), ignored);
    if (sent == output_.size) {
      output_.size = 0;
      return;
    }
    std::swap(writing_, output_);
    asio::async_write(socket_, asio::buffer(writing_.storage.data(), writing_.size) + sent,
                      [this](error_code error, std::size_t) {
                        writing_.size = 0;
                        if (!error) flush();
                      });
  }

 private:
  void read() {
    socket_.async_read_some(asio::buffer(input_) + filled_, [this](error_code error, std::size_t count) {
      if (error) return socket_.close();
      filled_ += count;
      deliver();
      flush();
      read();
    });
  }

  void deliver() {
    std::size_t used = 0;
    for (Length length = 0; filled_ - used >= sizeof length; used += sizeof length + length) {
      std::memcpy(&length, &input_[used], sizeof length);
      if (filled_ - used < sizeof length + length) {
        input_.resize(std::max(input_.size(), sizeof length + length));
        break;
      }
      if (!message_.ParseFromArray(input_.data() + used + sizeof length, static_cast<int>(length))) {
        message_.Clear();
      }
      on_message_(*this, message_);
    }
    filled_ -= used;
    if (used != 0) std::memmove(input_.data(), input_.data() + used, filled_);
  }

  Socket socket_;
  std::function<void(Pipe&, const Message&)> on_message_;
  std::vector<char> input_ = std::vector<char>(kBatchBytes);
  std::size_t filled_ = 0;
  Message message_;
  Bytes output_;
  Bytes writing_;
  int unflushed_ = 0;
};

class JsonPipe {
 public:
  explicit JsonPipe(Socket socket) : socket_(std::move(socket)) {
    socket_.set_option(Tcp::no_delay(true));
    read();
  }

 private:
  void read() {
    socket_.async_read_some(asio::buffer(input_), [this](error_code error, std::size_t count) {
      if (!error) answer({input_.data(), count}, error);
      error ? socket_.close() : read();
    });
  }

  void answer(std::string_view request, error_code& error) {
    namespace json = google::protobuf::util;
    const std::string_view body = request.substr(std::min(request.find("\r\n\r\n"), request.size()));
    reply_.clear();
    const bool ok = json::JsonStringToMessage({body.data(), body.size()}, &message_).ok() &&
                    json::MessageToJsonString(message_, &reply_).ok();
    const std::string response =
        fmt::format("HTTP/1.1 {}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{}",
                    ok ? "200 OK" : "400 Bad Request", reply_.size(), reply_);
    asio::write(socket_, asio::buffer(response), error);
  }

  Socket socket_;
  std::array<char, 4096> input_{};
  Blob message_;
  std::string reply_;
};

bool polling() {
  static const bool kPolling = is_set("BARE_POLL");
  return kPolling;
}

void run(asio::io_context& context) {
  while (polling() && !context.stopped()) context.poll();
  context.run();
}

Tcp::endpoint loopback(std::uint16_t port) { return {asio::ip::address_v4::loopback(), port}; }

template <class Message>
int serve(std::uint16_t port) {
  asio::io_context context(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE);
  Tcp::acceptor acceptor(context, loopback(port));
  std::list<Pipe<Message>> pipes;
  std::list<JsonPipe> json_pipes;
  Message reply;
  std::function<void()> accept = [&] {
    acceptor.async_accept(context, [&](error_code error, Socket socket) {
      if (error) return;
      if (is_set("BARE_HTTP")) {
        json_pipes.emplace_back(std::move(socket));
        return accept();
      }
      pipes.emplace_back(std::move(socket), [&reply](Pipe<Message>& pipe, const Message& request) {
        copy(request, reply);
        pipe.send(reply);
      });
      accept();
    });
  };
  accept();
  run(context);
  return 1;
}

// Each thread has a socket of its own, whatever the number of connections.
template <class Message>
void call_blocking(const Workload& workload, const Message& request, Tally& tally) {
  asio::io_context context;
  Socket socket(context);
  socket.connect(loopback(workload.port));
  socket.set_option(Tcp::no_delay(true));
  Bytes bytes;
  Message reply;
  for (Clock::time_point began = Clock::now();;) {
    bytes.size = 0;
    bytes.append(request);
    const auto buffer = asio::buffer(bytes.storage.data(), bytes.size);
    asio::write(socket, buffer);
    while (polling() && socket.available() == 0) continue;
    asio::read(socket, buffer);
    const bool parsed = reply.ParseFromArray(bytes.storage.data() + sizeof(Length),
                                             static_cast<int>(bytes.size - sizeof(Length)));
    if (!tally.record(began, parsed && same(reply, request))) return;
  }
}

template <class Message>
void drive(const Workload& workload, Tally& tally) {
  const auto request = make_request<Message>(workload.payload);
  if (workload.style == "sync") {
    return run_blocking_callers(workload, tally,
                                [&](std::size_t, Tally& own) { call_blocking(workload, request, own); });
  }
  asio::io_context context(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE);
  std::list<Pipe<Message>> pipes;
  for (std::size_t index = 0; index < workload.connections; ++index) {
    Socket socket(context);
    socket.connect(loopback(workload.port));
    auto& pipe = pipes.emplace_back(
        std::move(socket), [&, began = std::vector(workload.in_flight_each, Clock::now()),
                            turn = std::size_t{0}](Pipe<Message>& own, const Message& reply) mutable {
          if (!tally.record(began[turn], same(reply, request))) return context.stop();
          if (++turn == began.size()) turn = 0;
          own.send(request);
        });
    for (std::size_t call = 0; call < workload.in_flight_each; ++call) pipe.send(request);
    pipe.flush();
  }
  run(context);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using bench::Blob, bench::Order, bench::serve, bench::drive;
  const bool nested = bench::is_set("BENCH_NESTED");
  return bench::run_contestant(argc, argv, {"async", "sync"}, nested ? serve<Order> : serve<Blob>,
                               nested ? drive<Order> : drive<Blob>);
}
