add_library(roost_monitor
  src/daemon/evictor.cpp
  src/daemon/heartbeat_receiver.cpp
  src/daemon/roster.cpp
  src/judge/stability.cpp)
target_include_directories(roost_monitor PUBLIC src)
target_link_libraries(roost_monitor PUBLIC roost::roost roost_registry_internals)
roost_own_code(roost_monitor)

add_executable(roost-monitor src/daemon/main.cpp)
target_link_libraries(roost-monitor PRIVATE roost_monitor)
roost_own_code(roost-monitor)
