add_library(bench_harness STATIC harness.cpp)
target_link_libraries(bench_harness PUBLIC Threads::Threads fmt::fmt)
# For the histogram, which is only a header: the peers must not link Roost.
target_include_directories(bench_harness PUBLIC "${PROJECT_SOURCE_DIR}/rpc-core/include")
roost_own_code(bench_harness)

roost_generate_library(echo_api echo.proto)

add_executable(echo-roost echo_roost.cpp)
target_link_libraries(echo-roost PRIVATE bench_harness echo_api roost::roost)
roost_own_code(echo-roost)

if(NOT ROOST_BUILD_PEERS)
  return()
endif()

add_executable(echo-bare echo_bare.cpp)
target_link_libraries(echo-bare PRIVATE bench_harness echo_api Boost::headers)
roost_own_code(echo-bare)

roost_add_grpc_stubs(echo_grpc_api echo_api "${CMAKE_CURRENT_SOURCE_DIR}/echo.proto")

add_executable(echo-grpc echo_grpc.cpp grpc_server.cpp grpc_setup.cpp)
target_link_libraries(echo-grpc PRIVATE bench_harness echo_grpc_api)
roost_own_code(echo-grpc)
