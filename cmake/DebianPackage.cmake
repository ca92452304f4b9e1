# The Debian package: all that cmake --install gives, and the monitor as a service.

# These have fixed places, outside any prefix, so only the package has them.
install(FILES monitor/service/monitor.toml DESTINATION /etc/roost COMPONENT service EXCLUDE_FROM_ALL)
install(FILES monitor/service/roost-monitor.service DESTINATION lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};roost;ALL;/;${PROJECT_BINARY_DIR};roost;service;/")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CPACK_PACKAGE_CONTACT Roost CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "C++20 RPC framework with a ZooKeeper registry and a monitor")
set(CPACK_PACKAGE_DESCRIPTION "The libraries, headers, CMake package and code generator, the roost command,
and roost-monitor with its systemd unit.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND "${PROJECT_SOURCE_DIR}/cmake/debian/")

# What the programs load is worked out from them. The rest is what roost-config.cmake looks for.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(needed libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev libprotobuf-dev protobuf-compiler libfmt-dev
  libspdlog-dev libssl-dev libtomlplusplus-dev libdeflate-dev libzookeeper-mt-dev)
if(ROOST_WITH_GRPC)
  list(APPEND needed libnghttp2-dev)
endif()
list(JOIN needed ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, cmake (>= 3.25), make")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS zookeeper)
include(CPack)
