#pragma once

#include "roost/call/streams.h"
#include "roost/client/client_call.h"

// A caller's end of each shape of stream. The call starts when one is made, and is cancelled if it goes
// before `finish` has returned. It must outlive the operations on it.
namespace roost {
namespace detail {

class CallerEnd {
 public:
  explicit CallerEnd(PreparedCall&& call);

  // For any thread. Reads and writes that are waiting return, and `finish` gives CANCELLED.
  void cancel() const { stream_->abort(cancelled("the caller cancelled the stream")); }

 protected:
  StreamCore& stream() const { return *stream_; }

 private:
  std::shared_ptr<StreamCore> stream_;
};

}  // namespace detail

// One request, and many replies.
template <class Response, class Style = detail::Awaiting>
class ReplyStream : public detail::CallerEnd, public Reader<Response, Style> {
 public:
  explicit ReplyStream(detail::PreparedCall&& call)
      : CallerEnd(std::move(call)), Reader<Response, Style>(stream()) {
    stream().close_writing();
  }

  // Waits for the handler to end, dropping what is unread, and gives its Status.
  auto finish() const { return Style::finish(stream()); }
};

// Many requests, and one reply.
template <class Request, class Response, class Style = detail::Awaiting>
class RequestStream : public detail::CallerEnd, public Writer<Request, Style> {
 public:
  explicit RequestStream(detail::PreparedCall&& call)
      : CallerEnd(std::move(call)), Writer<Request, Style>(stream()) {}

  // Ends the requests, and gives the Result of the reply.
  auto finish() const { return Style::template finish_with_reply<Response>(stream()); }
};

template <class Request, class Response, class Style = detail::Awaiting>
class DuplexStream : public detail::CallerEnd, public Reader<Response, Style>, public Writer<Request, Style> {
 public:
  explicit DuplexStream(detail::PreparedCall&& call)
      : CallerEnd(std::move(call)), Reader<Response, Style>(stream()), Writer<Request, Style>(stream()) {}

  // Ends the requests. Replies can still be read.
  void close_writing() const { stream().close_writing(); }
  // Ends the requests, waits for the handler to end, dropping what is unread, and gives its Status.
  auto finish() const { return Style::finish(stream()); }
};

}  // namespace roost
