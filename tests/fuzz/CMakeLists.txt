# libFuzzer is clang's. It finds its way only in a build whose ROOST_SANITIZE includes fuzzer-no-link.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_executable(fuzzer EXCLUDE_FROM_ALL connections.cpp main.cpp parsers.cpp)
  target_link_libraries(fuzzer PRIVATE roost_test_support -fsanitize=fuzzer)
  roost_own_code(fuzzer)
endif()
