# How Roost's own targets are compiled. None of it reaches a project that links them.

if(ROOST_SANITIZE)
  # The vptr check opens a pipe, and so reports a fault in any process that is out of descriptors.
  add_compile_options(-fsanitize=${ROOST_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all -fno-omit-frame-pointer
                      $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  # clang 14 cannot assemble a coroutine with the function check.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  add_link_options(-fsanitize=${ROOST_SANITIZE})
endif()

# roost_own_code(<target> [ASIO])
# Turns on strict warnings. ASIO precompiles the headers that dominate the build of a target of many files.
function(roost_own_code target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ASIO" "" "")
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wold-style-cast -Wcast-qual -Wformat=2
    -Wimplicit-fallthrough -Wdouble-promotion $<$<BOOL:${ROOST_WARNINGS_AS_ERRORS}>:-Werror>)
  # g++ mistakes the recycling allocator of Asio's coroutine frames for a mismatch, depending on what it inlines.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
  if(CMAKE_UNITY_BUILD) # To g++, every file of such a build is a header.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
  if(arg_ASIO)
    target_precompile_headers(${target} PRIVATE
      <utility> <boost/asio/any_io_executor.hpp> <boost/asio/awaitable.hpp> <boost/asio/io_context.hpp>
      <boost/asio/post.hpp> <boost/asio/steady_timer.hpp> <boost/asio/use_awaitable.hpp>
      <boost/intrusive/list.hpp> <boost/intrusive/set.hpp> <fmt/format.h> <google/protobuf/message.h>
      <condition_variable> <map> <random> <thread> <variant>)
  endif()
endfunction()
