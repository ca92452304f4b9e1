# The vocabulary, the wire format and the policies: no I/O, and no Asio.
add_library(roost_base
  src/base/attachment.cpp
  src/base/base64.cpp
  src/base/buffer.cpp
  src/base/endpoint.cpp
  src/base/error.cpp
  src/base/log.cpp
  src/base/metadata.cpp
  src/base/rare.cpp
  src/base/text.cpp
  src/base/time.cpp
  src/base/trace.cpp
  src/base/write_queue.cpp
  src/metrics/meter.cpp
  src/metrics/metric_sheet.cpp
  src/policy/hash_ring.cpp
  src/policy/retry.cpp
  src/wire/frame.cpp
  src/wire/frame_decoder.cpp
  src/wire/outbox.cpp)
target_include_directories(roost_base PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" PRIVATE src)
target_link_libraries(roost_base PUBLIC Boost::headers fmt::fmt spdlog::spdlog PRIVATE OpenSSL::Crypto)
roost_own_code(roost_base)

add_library(roost_core
  src/call/codec.cpp
  src/call/conduit.cpp
  src/call/context.cpp
  src/call/error_details.cpp
  src/call/event_reporter.cpp
  src/call/stream_core.cpp
  src/call/streams.cpp
  src/client/blocking_call.cpp
  src/client/call_options.cpp
  src/client/channel.cpp
  src/client/client_call.cpp
  src/client/client_hub.cpp
  src/client/client_meters.cpp
  src/client/client_streams.cpp
  src/client/connection_pool.cpp
  src/client/lane.cpp
  src/client/peer.cpp
  src/discovery/advertise.cpp
  src/discovery/feed.cpp
  src/discovery/memory_registry.cpp
  src/discovery/provider.cpp
  src/discovery/registry.cpp
  src/discovery/static_registry.cpp
  src/discovery/tags.cpp
  src/interceptors/access_log.cpp
  src/interceptors/bearer_token.cpp
  src/io/acceptor.cpp
  src/io/cpu.cpp
  src/io/dialer.cpp
  src/io/event_loop.cpp
  src/io/loop_group.cpp
  src/io/name_resolver.cpp
  src/io/network.cpp
  src/io/sleep.cpp
  src/io/socket_watch.cpp
  src/io/task_group.cpp
  src/io/tcp_stream.cpp
  src/io/timer.cpp
  src/io/worker_pool.cpp
  src/native/callee.cpp
  src/native/caller.cpp
  src/native/connection.cpp
  src/native/courier.cpp
  src/native/link.cpp
  src/routing/health.cpp
  src/routing/latencies.cpp
  src/routing/roll.cpp
  src/routing/router.cpp
  src/routing/shares.cpp
  src/server/dispatcher.cpp
  src/server/frontend.cpp
  src/server/opening.cpp
  src/server/server_call.cpp
  src/server/server_meters.cpp
  src/server/service_table.cpp
  src/server/untyped_service.cpp
  src/server/waiting_line.cpp
  src/tls/context.cpp
  src/tls/credentials.cpp
  src/tls/dialer.cpp
  src/tls/stream.cpp)
target_include_directories(roost_core PRIVATE src)
target_link_libraries(roost_core
  PUBLIC roost_base protobuf::libprotobuf Threads::Threads
  PRIVATE roost_proto OpenSSL::SSL Deflate::deflate)
roost_own_code(roost_core ASIO)

# For the rest of this project, which may also include the headers under src/.
add_library(roost_core_internals INTERFACE)
target_include_directories(roost_core_internals INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/src>")
target_link_libraries(roost_core_internals INTERFACE roost_core OpenSSL::SSL)

# The protocols for callers in other languages, as far as they are wanted.
if(ROOST_WITH_GRPC OR ROOST_WITH_HTTP)
  add_library(roost_web
    src/web/exchange.cpp src/web/headers.cpp src/web/json.cpp src/web/json_screen.cpp src/web/json_types.cpp)
  target_link_libraries(roost_web PRIVATE roost_core_internals roost_proto)
  target_compile_definitions(roost_web PRIVATE ROOST_WITH_HTTP=$<BOOL:${ROOST_WITH_HTTP}>)
  roost_own_code(roost_web ASIO)
endif()
if(ROOST_WITH_HTTP)
  target_sources(roost_web PRIVATE src/admin/pages.cpp src/http1/request_reader.cpp src/http1/server.cpp)
endif()
if(ROOST_WITH_GRPC)
  target_sources(roost_web PRIVATE
    src/admin/health.cpp
    src/admin/reflection.cpp
    src/admin/schemas.cpp
    src/grpc/client.cpp
    src/grpc/framing.cpp
    src/grpc/server.cpp
    src/grpc/session.cpp
    src/grpc/session_callbacks.cpp
    src/grpc/session_messages.cpp)
  target_link_libraries(roost_web PRIVATE Nghttp2::nghttp2)
  roost_embed_schemas(roost_web standard_schemas.inc
    grpc/health/v1/health.proto grpc/reflection/v1/reflection.proto grpc/reflection/v1alpha/reflection.proto)
endif()
