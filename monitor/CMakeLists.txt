add_library(roost_monitor
  src/api/pages.cpp
  src/api/service.cpp
  src/api/status.cpp
  src/daemon/census.cpp
  src/daemon/election.cpp
  src/daemon/executor.cpp
  src/daemon/monitor.cpp
  src/daemon/prober.cpp
  src/daemon/translate.cpp
  src/history/chronicle.cpp
  src/history/history.cpp
  src/judge/judge.cpp
  src/judge/roster.cpp
  src/judge/stability.cpp)
target_include_directories(roost_monitor PUBLIC src PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded")
target_link_libraries(roost_monitor PUBLIC roost::roost roost_registry_internals)
roost_own_code(roost_monitor ASIO)

foreach(kind html css js)
  file(READ dashboard/dashboard.${kind} ${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS dashboard/dashboard.${kind})
endforeach()
configure_file(dashboard/files.h.in embedded/api/dashboard_files.h @ONLY)

add_executable(roost-monitor src/api/main.cpp)
target_link_libraries(roost-monitor PRIVATE roost_monitor)
target_compile_definitions(roost-monitor PRIVATE ROOST_VERSION="${PROJECT_VERSION}")
roost_own_code(roost-monitor)
