# In place of find_package, for a project that builds Roost itself.
include(FetchContent)
FetchContent_Declare(roost GIT_REPOSITORY "${ROOST_URL}" GIT_TAG main)
FetchContent_MakeAvailable(roost)
