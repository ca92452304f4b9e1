#include "roost/call/streams.h"

namespace roost::detail {
namespace {

Status status_of_write(const StreamCore& stream, Step step) {
  return step == Step::done ? Status() : stream.write_error();
}

// Drops what is unread, since the handler could otherwise wait for ever to write it.
bool skip_to_end(StreamCore& stream) {
  StoredMessage unread;
  Step step = Step::done;
  while (step == Step::done) step = stream.try_read(unread);
  return step == Step::over;
}

}  // namespace

asio::awaitable<Status> Awaiting::write(StreamCore& stream, Result<Buffer> message) {
  Step step = stream.try_write(message);
  for (; step == Step::wait; step = stream.try_write(message)) co_await stream.wait(Want::credit);
  co_return status_of_write(stream, step);
}

Status Blocking::write(StreamCore& stream, Result<Buffer> message) {
  Step step = stream.try_write(message);
  for (; step == Step::wait; step = stream.try_write(message)) stream.block(Want::credit);
  return status_of_write(stream, step);
}

asio::awaitable<Status> Awaiting::finish(StreamCore& stream) {
  stream.close_writing();
  while (!skip_to_end(stream)) co_await stream.wait(Want::message);
  co_return stream.outcome();
}

Status Blocking::finish(StreamCore& stream) {
  stream.close_writing();
  while (!skip_to_end(stream)) stream.block(Want::message);
  return stream.outcome();
}

}  // namespace roost::detail
