# What cmake --install puts under its prefix. Each part finds the others by a relative path, so the prefix can move.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(programs protoc-gen-roost roost-monitor)
if(TARGET roost-cli)
  list(APPEND programs roost-cli)
endif()
add_custom_target(roost-installed)
add_dependencies(roost-installed ${roost_libraries} ${programs})

# Dependencies from outside the system's directories stay where they were found.
set_target_properties(${roost_libraries} ${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
get_target_property(library_type roost_runtime TYPE)
if(library_type STREQUAL SHARED_LIBRARY)
  file(RELATIVE_PATH programs_to_libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_property(TARGET ${programs} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${programs_to_libraries}")
  set_property(TARGET ${roost_libraries} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
endif()

set(exported ${roost_libraries} roost_core_internals roost_registry_internals)
foreach(library IN LISTS exported)
  string(REPLACE roost_ "" name ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
endforeach()
set_target_properties(roost_runtime PROPERTIES EXPORT_NAME roost)

list(REMOVE_ITEM programs protoc-gen-roost)
install(TARGETS ${programs})
install(TARGETS ${exported} protoc-gen-roost EXPORT roost INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY rpc-core/include/ registry/include/ TYPE INCLUDE)
install(DIRECTORY proto/roost DESTINATION "${CMAKE_INSTALL_DATADIR}/roost/proto")
install(PROGRAMS tools/scripts/zookeeper.sh DESTINATION "${CMAKE_INSTALL_DATADIR}/roost")

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/roost")
configure_file(cmake/roost-config.cmake.in package/roost-config.cmake @ONLY)
write_basic_package_version_file(package/roost-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT roost NAMESPACE roost:: FILE roost-targets.cmake DESTINATION "${package_dir}")
install(FILES
  cmake/RoostAddProto.cmake
  cmake/RoostEscapeDepfile.cmake
  "${PROJECT_BINARY_DIR}/package/roost-config.cmake"
  "${PROJECT_BINARY_DIR}/package/roost-config-version.cmake"
  DESTINATION "${package_dir}")
