#pragma once

#include <memory>

#include "call/protocol.h"
#include "io/byte_stream.h"
#include "io/event_loop.h"
#include "roost/call/connection_settings.h"

// The native protocol on a stream. The references must stay valid until the observer's `on_closed`.
namespace roost::native {

std::shared_ptr<detail::Connection> serve(EventLoop& loop, std::unique_ptr<ByteStream> stream,
                                          const ConnectionSettings& settings, detail::CallSink& sink,
                                          detail::Connection::Observer& observer);

// `sink` takes the calls that the server makes.
std::shared_ptr<detail::Connection> connect(EventLoop& loop, std::unique_ptr<ByteStream> stream,
                                            const ConnectionSettings& settings, detail::CallSink& sink,
                                            detail::Connection::Observer& observer,
                                            TimePoint handshake_deadline);

}  // namespace roost::native
