# For the tests and the benchmark, which run gRPC C++ beside Roost.
find_package(gRPC CONFIG REQUIRED)

# roost_add_grpc_stubs(<target> <messages> <file>)
# Makes a library of what gRPC's own plugin generates from a .proto file whose messages are in <messages>.
function(roost_add_grpc_stubs target messages proto)
  cmake_path(GET proto PARENT_PATH directory)
  cmake_path(GET proto STEM stem)
  set(out "${CMAKE_CURRENT_BINARY_DIR}/${target}.generated")
  file(MAKE_DIRECTORY "${out}")
  add_custom_command(
    OUTPUT "${out}/${stem}.grpc.pb.cc" "${out}/${stem}.grpc.pb.h"
    COMMAND protobuf::protoc "--proto_path=${directory}" "--grpc_out=${out}"
      "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>" "${proto}"
    DEPENDS "${proto}"
    VERBATIM)
  add_library(${target} STATIC "${out}/${stem}.grpc.pb.cc")
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(${target} SYSTEM PUBLIC "${out}")
  target_link_libraries(${target} PUBLIC ${messages} gRPC::grpc++)
  target_compile_definitions(${target} PUBLIC NDEBUG)  # A released Abseil lacks what its headers otherwise call.
endfunction()
