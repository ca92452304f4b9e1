#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "io/byte_stream.h"
#include "roost/io/asio.h"
#include "roost/io/socket_options.h"

namespace roost {

using Tcp = asio::ip::tcp;
// With the concrete executor type, which spares each wait the cost of a polymorphic one.
using TcpSocket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;

std::unique_ptr<ByteStream> make_tcp_stream(TcpSocket socket, Endpoint remote, const SocketOptions& options);

// For before connecting or listening, since the window's scale is settled in the handshake.
void set_buffer_sizes(int descriptor, const SocketOptions& options);

// An IPv4 address that an IPv6 socket reports in mapped form comes out as plain IPv4.
Endpoint to_endpoint(const Tcp::endpoint& endpoint);

// Keeps programs that this process starts from inheriting the descriptor.
void close_on_exec(int descriptor);

}  // namespace roost
