# Debian's libdeflate ships no CMake package.
if(TARGET Deflate::deflate)
  return()
endif()
find_path(DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)

add_library(Deflate::deflate UNKNOWN IMPORTED GLOBAL)
set_target_properties(Deflate::deflate PROPERTIES
  IMPORTED_LOCATION "${DEFLATE_LIBRARY}"
  INTERFACE_INCLUDE_DIRECTORIES "${DEFLATE_INCLUDE_DIR}")
