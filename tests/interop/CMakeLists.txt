# Roost against other people's implementations: Python's gRPC in both directions, and gRPC C++ in one program.
function(roost_imports_grpc result python)
  execute_process(COMMAND "${python}" -c "import grpc, google.protobuf" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(ROOST_GRPC_PYTHON python3 VALIDATOR roost_imports_grpc REQUIRED)

roost_add_proto(interop_api
  "${GRPC_PROTO_DIR}/grpc/testing/empty.proto"
  "${GRPC_PROTO_DIR}/grpc/testing/messages.proto"
  "${GRPC_PROTO_DIR}/grpc/testing/test.proto"
  IMPORT_DIRS "${GRPC_PROTO_DIR}")

add_executable(interop-server interop_server.cpp)
target_link_libraries(interop-server PRIVATE interop_api)
roost_own_code(interop-server)

roost_add_grpc_stubs(lab_grpc_api lab_api "${PROJECT_SOURCE_DIR}/tests/support/lab.proto")
target_compile_options(lab_grpc_api PRIVATE -O0)  # It is large, and only has to work.

roost_add_tests(interop python_server_test.cpp side_by_side_test.cpp)
target_link_libraries(interop-tests PRIVATE interop_api lab_grpc_api gRPC::grpc++_reflection)
target_compile_definitions(interop-tests
  PRIVATE ROOST_GRPC_PYTHON="${ROOST_GRPC_PYTHON}" ROOST_GRPC_PROTO_DIR="${GRPC_PROTO_DIR}")

add_test(NAME Interop.PythonClient COMMAND "${ROOST_GRPC_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/python_client_test.py")
set_tests_properties(Interop.PythonClient PROPERTIES
  ENVIRONMENT "PROGRAMS=$<TARGET_FILE_DIR:interop-server>;GRPC_PROTO_DIR=${GRPC_PROTO_DIR}" LABELS interop TIMEOUT 180)
