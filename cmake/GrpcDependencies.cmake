# What the gRPC part is built from: nghttp2, and gRPC's own schemas. Neither ships a CMake package.
find_path(NGHTTP2_INCLUDE_DIR nghttp2/nghttp2.h)
find_library(NGHTTP2_LIBRARY nghttp2)
find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATHS ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH}
  PATH_SUFFIXES share/grpc-proto)
if(NOT NGHTTP2_INCLUDE_DIR OR NOT NGHTTP2_LIBRARY OR NOT GRPC_PROTO_DIR)
  message(FATAL_ERROR "gRPC needs nghttp2 and the grpc-proto schemas (on Debian: libnghttp2-dev grpc-proto). "
    "Install them, set GRPC_PROTO_DIR, or configure with -DROOST_WITH_GRPC=OFF.")
endif()

add_library(Nghttp2::nghttp2 UNKNOWN IMPORTED GLOBAL)
set_target_properties(Nghttp2::nghttp2 PROPERTIES
  IMPORTED_LOCATION "${NGHTTP2_LIBRARY}"
  INTERFACE_INCLUDE_DIRECTORIES "${NGHTTP2_INCLUDE_DIR}")

# roost_embed_schemas(<target> <name> <files>...)
# Lets the target include <name>: the bytes of a FileDescriptorSet of some files of grpc-proto.
function(roost_embed_schemas target name)
  set(out "${CMAKE_CURRENT_BINARY_DIR}/${target}.embedded")
  file(MAKE_DIRECTORY "${out}")
  get_target_property(protoc protobuf::protoc LOCATION)
  execute_process(
    COMMAND "${protoc}" "--proto_path=${GRPC_PROTO_DIR}" --include_imports "--descriptor_set_out=${out}/schemas" ${ARGN}
    COMMAND_ERROR_IS_FATAL ANY)
  file(READ "${out}/schemas" bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(CONFIGURE OUTPUT "${out}/${name}" CONTENT "${bytes}\n")
  target_include_directories(${target} PRIVATE "${out}")
endfunction()
