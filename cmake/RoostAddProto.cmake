# roost_add_proto(<target> <files>... [IMPORT_DIRS <dirs>...])
#
# Makes a library of the messages, clients and service bases of some .proto files. Linking it brings all
# that a server or a client needs. "a/b.proto" gives "a/b.pb.h" and "a/b.roost.h".
#
# A file is named, for imports and for its headers, by its path below the first of IMPORT_DIRS that holds
# it, or else below the current source directory.
function(roost_add_proto target)
  roost_generate_library(${target} ${ARGN})
  target_link_libraries(${target} PUBLIC roost::roost)
endfunction()

# As roost_add_proto, but linking only Protobuf, for the schemas that Roost itself is built on.
function(roost_generate_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "IMPORT_DIRS")
  if(NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "roost_add_proto(${target}) names no .proto file")
  endif()

  set(roots "")
  foreach(root IN LISTS arg_IMPORT_DIRS CMAKE_CURRENT_SOURCE_DIR)
    get_filename_component(root "${root}" ABSOLUTE)
    list(APPEND roots "${root}")
  endforeach()

  set(protos "")
  foreach(proto IN LISTS arg_UNPARSED_ARGUMENTS)
    get_filename_component(proto "${proto}" ABSOLUTE)
    list(APPEND protos "${proto}")
  endforeach()

  set(out "${CMAKE_CURRENT_BINARY_DIR}/${target}.generated")
  file(MAKE_DIRECTORY "${out}")
  set(generated "")
  foreach(proto IN LISTS protos)
    # A file that lies outside every root is named by its own directory.
    cmake_path(GET proto PARENT_PATH own_directory)
    foreach(root IN LISTS roots own_directory)
      cmake_path(IS_PREFIX root "${proto}" NORMALIZE inside)
      if(inside)
        file(RELATIVE_PATH name "${root}" "${proto}")
        set(search ${roots} "${root}")
        break()
      endif()
    endforeach()
    list(REMOVE_DUPLICATES search)
    list(TRANSFORM search PREPEND "--proto_path=")
    string(REGEX REPLACE "\\.proto$" "" stem "${out}/${name}")

    add_custom_command(
      OUTPUT "${stem}.pb.cc" "${stem}.pb.h" "${stem}.roost.h"
      COMMAND protobuf::protoc ${search} "--cpp_out=${out}" "--roost_out=${out}" "--dependency_out=${stem}.d"
              "--plugin=protoc-gen-roost=$<TARGET_FILE:roost::protoc-gen-roost>" "${proto}"
      COMMAND "${CMAKE_COMMAND}" "-DDEPFILE=${stem}.d" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/RoostEscapeDepfile.cmake"
      DEPENDS "${proto}" protobuf::protoc roost::protoc-gen-roost
      DEPFILE "${stem}.d"
      COMMENT "Generating code for ${name}"
      VERBATIM)
    list(APPEND generated "${stem}.pb.cc" "${stem}.pb.h" "${stem}.roost.h")
  endforeach()

  add_library(${target} ${generated})
  # Protobuf gives each file the same static names, and marks nothing for export.
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF CXX_VISIBILITY_PRESET default)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # As system headers, so that the user's warning flags do not judge Protobuf's output.
  target_include_directories(${target} SYSTEM PUBLIC "$<BUILD_INTERFACE:${out}>")
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
endfunction()
