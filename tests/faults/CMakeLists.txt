add_executable(ledger-caller caller.cpp)
target_link_libraries(ledger-caller PRIVATE lab_api)
roost_own_code(ledger-caller)

set(python "${ROOST_GRPC_PYTHON}" -B)
add_test(NAME Faults.checker COMMAND ${python} "${CMAKE_CURRENT_SOURCE_DIR}/checker_test.py")
add_test(NAME Faults.chaos COMMAND unshare --map-root-user --net ${python} "${CMAKE_CURRENT_SOURCE_DIR}/chaos_test.py")
set(tests Faults.checker Faults.chaos)
# A sanitizer's own memory is far past the cap.
if(NOT ROOST_SANITIZE)
  add_test(NAME Faults.limits COMMAND ${python} "${CMAKE_CURRENT_SOURCE_DIR}/limits_test.py")
  list(APPEND tests Faults.limits)
endif()
set_tests_properties(${tests} PROPERTIES LABELS faults TIMEOUT 600 RUN_SERIAL TRUE
  ENVIRONMENT "PROGRAMS=$<TARGET_FILE_DIR:ledger-caller>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/journeys;CHAOS_ROUNDS=3")
