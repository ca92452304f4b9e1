find_package(GTest CONFIG REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

roost_add_proto(lab_api support/lab.proto IMPORT_DIRS support)

add_library(roost_test_support STATIC
  support/captured_log.cpp
  support/certificates.cpp
  support/fake_dns.cpp
  support/http2_peer.cpp
  support/json_bridge.cpp
  support/lab.cpp
  support/ledger.cpp
  support/process.cpp
  support/relay.cpp
  support/sockets.cpp
  support/zookeeper.cpp)
target_include_directories(roost_test_support PUBLIC .)
target_compile_definitions(roost_test_support PUBLIC ROOST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(roost_test_support
  PUBLIC lab_api roost_registry_internals roost_web GTest::gmock Nghttp2::nghttp2
  PRIVATE ZooKeeper::client ${CMAKE_DL_LIBS})
roost_own_code(roost_test_support)

foreach(service lab ledger)
  add_executable(${service}-server support/${service}_server.cpp)
  target_link_libraries(${service}-server PRIVATE roost_test_support)
  roost_own_code(${service}-server)
endforeach()

foreach(subject discovery monitor)
  add_executable(bench-${subject} bench/${subject}.cpp)
  target_link_libraries(bench-${subject} PRIVATE roost_test_support)
  roost_own_code(bench-${subject})
endforeach()
add_dependencies(bench-monitor roost-monitor)

# roost_add_tests(<label> [ALONE] <sources>...) makes the program <label>-tests.
function(roost_add_tests label)
  cmake_parse_arguments(tests ALONE "" "" ${ARGN})
  add_executable(${label}-tests ${tests_UNPARSED_ARGUMENTS})
  target_link_libraries(${label}-tests PRIVATE roost_test_support GTest::gmock_main)
  roost_own_code(${label}-tests ASIO)
  target_precompile_headers(${label}-tests PRIVATE <gmock/gmock.h>)
  gtest_discover_tests(${label}-tests DISCOVERY_TIMEOUT 60 TEST_FILTER "-DefaultTimings.*"
    PROPERTIES LABELS ${label} TIMEOUT 180 RUN_SERIAL ${tests_ALONE})
endfunction()

# Without sockets.
roost_add_tests(unit
  unit/advertise_test.cpp
  unit/base_test.cpp
  unit/io_test.cpp
  unit/judge_test.cpp
  unit/observing_test.cpp
  unit/policy_test.cpp
  unit/records_test.cpp
  unit/routing_test.cpp
  unit/settings_test.cpp
  unit/web_test.cpp
  unit/wire_test.cpp)
target_link_libraries(unit-tests PRIVATE roost_monitor)

# The samples of each stored and wire format, which every release must read.
roost_add_tests(formats formats/frames_test.cpp formats/stored_test.cpp)
target_link_libraries(formats-tests PRIVATE roost_monitor)

# Through the public API alone, once for each way of connecting.
roost_add_tests(behaviour
  behaviour/call_styles_test.cpp
  behaviour/callback_test.cpp
  behaviour/deadline_test.cpp
  behaviour/executor_test.cpp
  behaviour/extras_test.cpp
  behaviour/handler_test.cpp
  behaviour/interceptor_test.cpp
  behaviour/limits_test.cpp
  behaviour/oneway_test.cpp
  behaviour/stream_test.cpp
  behaviour/telemetry_test.cpp)

# Connections, failover and lifecycle, and peers that are driven byte by byte.
roost_add_tests(calls
  calls/bad_peer_test.cpp
  calls/connection_test.cpp
  calls/events_test.cpp
  calls/failover_test.cpp
  calls/grpc_client_test.cpp
  calls/grpc_server_test.cpp
  calls/http_test.cpp
  calls/lifecycle_test.cpp
  calls/memory_test.cpp
  calls/tls_test.cpp)

roost_add_tests(allocation calls/allocation_test.cpp)
target_link_options(allocation-tests PRIVATE LINKER:--wrap=aligned_alloc)

# Where calls go, on the test kit.
roost_add_tests(traffic traffic/balancing_test.cpp traffic/faults_test.cpp traffic/kit_test.cpp)
target_link_libraries(traffic-tests PRIVATE roost::testing)

# The monitor's verdicts under thousands of fault schedules.
roost_add_tests(simulation simulation/schedules_test.cpp simulation/world.cpp)
target_link_libraries(simulation-tests PRIVATE roost_monitor)

# With a real ZooKeeper and real processes.
roost_add_tests(integration
  integration/access_test.cpp
  integration/default_timings_test.cpp
  integration/discovery_test.cpp
  integration/embedding_test.cpp
  integration/guards_test.cpp
  integration/history_test.cpp
  integration/monitor_test.cpp
  integration/programs_test.cpp
  integration/registration_test.cpp
  integration/rules_test.cpp
  integration/session_test.cpp)
target_link_libraries(integration-tests PRIVATE greeter_api roost_monitor)
find_library(ROOST_FAKETIME NAMES libfaketimeMT.so.1 PATH_SUFFIXES faketime REQUIRED)
target_compile_definitions(integration-tests PRIVATE ROOST_FAKETIME="${ROOST_FAKETIME}")
add_dependencies(integration-tests ${ROOST_EXAMPLES} echo-roost greeter-client greeter-server lab-server
  ledger-server roost-monitor)

# Under load, with three servers and a ZooKeeper ensemble.
roost_add_tests(ensemble ALONE integration/ensemble_test.cpp)
add_dependencies(ensemble-tests ledger-server)

roost_add_proto(awkward_api
  codegen/protos/awkward.proto
  codegen/protos/deep/er/types.proto
  codegen/protos/no_package.proto
  IMPORT_DIRS codegen/protos)
roost_add_tests(codegen codegen/generator_test.cpp codegen/temporaries_test.cpp)
target_link_libraries(codegen-tests PRIVATE awkward_api)
target_compile_definitions(codegen-tests PRIVATE ROOST_PROTOC="$<TARGET_FILE:protobuf::protoc>")

add_subdirectory(install)
add_subdirectory(interop)
add_subdirectory(faults)
add_subdirectory(fuzz)

add_test(NAME Dashboard COMMAND "${ROOST_GRPC_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/dashboard/dashboard_test.py")
set_tests_properties(Dashboard PROPERTIES
  ENVIRONMENT "PROGRAMS=$<TARGET_FILE_DIR:roost-monitor>" LABELS dashboard TIMEOUT 300 RUN_SERIAL TRUE)

# What operators do, through the real programs.
foreach(journey IN ITEMS
    bookshop.Bookshop
    calling.FirstService calling.FailedCalls calling.OtherLanguages calling.Proxy manners.Commands manners.Secrets
    manners.Settings running.Certificates running.Metrics running.Outage steering.Deploys steering.Rules
    steering.Why)
  string(REPLACE "." "_test.py;" file_and_class ${journey})
  add_test(NAME Journey.${journey} COMMAND "${ROOST_GRPC_PYTHON}" -B ${file_and_class}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/journeys")
  set_tests_properties(Journey.${journey} PROPERTIES
    ENVIRONMENT "PROGRAMS=$<TARGET_FILE_DIR:roost-cli>" LABELS journeys TIMEOUT 400)
endforeach()

foreach(check demo docs layers)
  add_test(NAME Project.${check} COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/project/${check}_test.py")
  set_tests_properties(Project.${check} PROPERTIES
    ENVIRONMENT "PROGRAMS=$<TARGET_FILE_DIR:greeter-server>" LABELS project TIMEOUT 180)
endforeach()
