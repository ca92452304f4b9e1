add_library(roost_registry
  src/directory/evictions.cpp
  src/directory/fence.cpp
  src/directory/identity.cpp
  src/directory/last_resort.cpp
  src/directory/live_rules.cpp
  src/directory/mirror.cpp
  src/directory/publisher.cpp
  src/directory/records.cpp
  src/directory/rule_watch.cpp
  src/directory/service_watch.cpp
  src/directory/snapshot_store.cpp
  src/directory/writes.cpp
  src/directory/zookeeper_registry.cpp
  src/zk/access.cpp
  src/zk/client_socket.cpp
  src/zk/handle.cpp
  src/zk/location.cpp
  src/zk/reconciler.cpp
  src/zk/session.cpp)
target_include_directories(roost_registry PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" PRIVATE src)
target_link_libraries(roost_registry PUBLIC roost_core PRIVATE roost_core_internals roost_proto ZooKeeper::client)
roost_own_code(roost_registry ASIO)

# For the rest of this project, which may also include the headers under src/.
add_library(roost_registry_internals INTERFACE)
target_include_directories(roost_registry_internals INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/src>")
target_link_libraries(roost_registry_internals INTERFACE roost_registry roost_core_internals roost_proto)

add_library(roost_runtime
  src/runtime/command_line.cpp
  src/runtime/heartbeat_sender.cpp
  src/runtime/listener_thread.cpp
  src/runtime/option.cpp
  src/runtime/protocols.cpp
  src/runtime/registry_url.cpp
  src/runtime/runtime.cpp
  src/runtime/server.cpp
  src/runtime/setting_sources.cpp
  src/runtime/setting_table.cpp)
add_library(roost::roost ALIAS roost_runtime)
target_link_libraries(roost_runtime
  PUBLIC roost_registry
  PRIVATE roost_registry_internals $<BUILD_INTERFACE:CLI11::CLI11> tomlplusplus::tomlplusplus)
if(TARGET roost_web)
  target_link_libraries(roost_runtime PUBLIC roost_web)
endif()
target_compile_definitions(roost_runtime
  PRIVATE ROOST_WITH_GRPC=$<BOOL:${ROOST_WITH_GRPC}> ROOST_WITH_HTTP=$<BOOL:${ROOST_WITH_HTTP}>)
roost_own_code(roost_runtime ASIO)

# The test kit.
add_library(roost_testing src/testing/cluster.cpp src/testing/memory_network.cpp)
add_library(roost::testing ALIAS roost_testing)
target_link_libraries(roost_testing PUBLIC roost_runtime PRIVATE roost_registry_internals)
roost_own_code(roost_testing)
