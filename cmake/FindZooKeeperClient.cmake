# The threaded ZooKeeper C client ships no CMake package.
if(TARGET ZooKeeper::client)
  return()
endif()
find_path(ZOOKEEPER_INCLUDE_DIR zookeeper/zookeeper.h REQUIRED)
find_library(ZOOKEEPER_LIBRARY zookeeper_mt REQUIRED)

add_library(ZooKeeper::client UNKNOWN IMPORTED GLOBAL)
set_target_properties(ZooKeeper::client PROPERTIES
  IMPORTED_LOCATION "${ZOOKEEPER_LIBRARY}"
  INTERFACE_INCLUDE_DIRECTORIES "${ZOOKEEPER_INCLUDE_DIR}"
  INTERFACE_COMPILE_DEFINITIONS THREADED)
