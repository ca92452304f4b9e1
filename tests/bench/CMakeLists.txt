add_library(bench_harness STATIC harness.cpp)
target_link_libraries(bench_harness PUBLIC Threads::Threads fmt::fmt)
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

find_package(gRPC CONFIG REQUIRED)
set(stubs "${CMAKE_CURRENT_BINARY_DIR}/grpc")
file(MAKE_DIRECTORY "${stubs}")
add_custom_command(
  OUTPUT "${stubs}/echo.grpc.pb.cc" "${stubs}/echo.grpc.pb.h"
  COMMAND protobuf::protoc "--proto_path=${CMAKE_CURRENT_SOURCE_DIR}" "--grpc_out=${stubs}"
          "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>" echo.proto
  DEPENDS echo.proto
  VERBATIM)
add_library(echo_grpc_api STATIC "${stubs}/echo.grpc.pb.cc")
target_include_directories(echo_grpc_api SYSTEM PUBLIC "${stubs}")
target_link_libraries(echo_grpc_api PUBLIC echo_api gRPC::grpc++)

add_executable(echo-grpc echo_grpc.cpp)
target_link_libraries(echo-grpc PRIVATE bench_harness echo_grpc_api)
roost_own_code(echo-grpc)
