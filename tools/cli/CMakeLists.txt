roost_generate_library(roost_cli_schemas
  reports.proto
  "${GRPC_PROTO_DIR}/grpc/health/v1/health.proto"
  "${GRPC_PROTO_DIR}/grpc/reflection/v1alpha/reflection.proto"
  IMPORT_DIRS "${GRPC_PROTO_DIR}")

add_executable(roost-cli
  bench.cpp
  call.cpp
  catalogue.cpp
  cordon.cpp
  describe.cpp
  doctor.cpp
  fleet.cpp
  load.cpp
  ls.cpp
  main.cpp
  output.cpp
  proxy.cpp
  reflection.cpp
  route.cpp
  target.cpp
  uncordon.cpp
  weight.cpp
  why.cpp)
set_target_properties(roost-cli PROPERTIES OUTPUT_NAME roost)
target_link_libraries(roost-cli PRIVATE roost::roost roost_cli_schemas roost_proto)
target_compile_definitions(roost-cli PRIVATE ROOST_VERSION="${PROJECT_VERSION}")
roost_own_code(roost-cli)
target_precompile_headers(roost-cli PRIVATE subcommand.h)
