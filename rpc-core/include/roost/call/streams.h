#pragma once

#include <optional>

#include "roost/call/stream_core.h"

// The typed ends of a stream. Each is a small handle; one reader and one writer may be at work at once.
namespace roost {
namespace detail {

using Step = StreamCore::Step;
using Want = StreamCore::Want;

// Ends the stream if the bytes are not a message. True if there is one, or the stream is over.
template <class M>
bool try_read(StreamCore& stream, std::optional<M>& message) {
  StoredMessage stored;
  Step step = stream.try_read(stored);
  if (step == Step::done && !decode(stored.view(), message.emplace())) {
    message.reset();
    stream.abort(internal("a message of the stream is not valid for its type"));
    step = stream.try_read(stored);
  }
  return step != Step::wait;
}

// How coroutines wait.
struct Awaiting {
  template <class M>
  static asio::awaitable<std::optional<M>> read(StreamCore& stream) {
    std::optional<M> message;
    while (!try_read(stream, message)) co_await stream.wait(Want::message);
    co_return message;
  }

  static asio::awaitable<Status> write(StreamCore& stream, Result<Buffer> message);
  static asio::awaitable<Status> finish(StreamCore& stream);

  template <class M>
  static Reply<M> finish_with_reply(StreamCore& stream);
};

// How threads wait.
struct Blocking {
  template <class M>
  static std::optional<M> read(StreamCore& stream) {
    std::optional<M> message;
    while (!try_read(stream, message)) stream.block(Want::message);
    return message;
  }

  static Status write(StreamCore& stream, Result<Buffer> message);
  static Status finish(StreamCore& stream);

  template <class M>
  static Result<M> finish_with_reply(StreamCore& stream);
};

template <class M>
Result<M> reply_from(std::optional<M> reply, const Status& outcome) {
  Result<M> result = Error(Code::internal, "the stream ended without a reply", Execution::ran);
  if (!outcome) {
    result = outcome.error();
  } else if (reply) {
    result = std::move(*reply);
  }
  static_cast<WithExtras&>(result) = outcome;
  return result;
}

template <class M>
Reply<M> Awaiting::finish_with_reply(StreamCore& stream) {
  stream.close_writing();
  std::optional<M> reply = co_await read<M>(stream);
  const Status outcome = co_await finish(stream);
  co_return reply_from(std::move(reply), outcome);
}

template <class M>
Result<M> Blocking::finish_with_reply(StreamCore& stream) {
  stream.close_writing();
  std::optional<M> reply = read<M>(stream);
  return reply_from(std::move(reply), finish(stream));
}

}  // namespace detail

template <class M, class Style = detail::Awaiting>
class Reader {
 public:
  explicit Reader(detail::StreamCore& stream) : stream_(&stream) {}

  // Gives a std::optional<M>, which is empty when there are no more. For a caller, `finish` then tells
  // whether that was the proper end. In a handler it always was: if the stream breaks, this throws.
  auto read() const { return Style::template read<M>(*stream_); }
  // Whether the message that was read last came compressed.
  bool gzipped() const { return stream_->gzipped(); }

 private:
  detail::StreamCore* stream_;
};

template <class M, class Style = detail::Awaiting>
class Writer {
 public:
  explicit Writer(detail::StreamCore& stream) : stream_(&stream) {}

  // Waits while the reader is too far behind, and gives a Status. After a failure the stream is over.
  auto write(const M& message) const {
    return Style::write(*stream_, detail::encode(message, stream_->message_limit()));
  }
  // Compresses the messages written from now on, or does not, whatever the settings say.
  void gzip(bool wanted) const { stream_->set_gzip(wanted); }

 private:
  detail::StreamCore* stream_;
};

template <class M>
using BlockingReader = Reader<M, detail::Blocking>;
template <class M>
using BlockingWriter = Writer<M, detail::Blocking>;

}  // namespace roost
