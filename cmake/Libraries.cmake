# The libraries that users link. Only roost::roost and roost::testing are for them to name.
set(roost_libraries roost_proto roost_base roost_core roost_registry roost_runtime roost_testing)
if(TARGET roost_web)
  list(APPEND roost_libraries roost_web)
endif()

# They may go into a user's shared library, and nothing in them is marked for export.
set_target_properties(${roost_libraries} PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET default
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
foreach(library IN LISTS roost_libraries)
  # Otherwise position-independent code inlines less, and takes two jumps to reach Protobuf.
  target_compile_options(${library} PRIVATE -fno-semantic-interposition -fno-plt)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    # g++ would clear a call's small structures with an instruction that is slow to start.
    target_compile_options(${library} PRIVATE -mstringop-strategy=libcall)
  endif()
endforeach()
