add_subdirectory(call-styles)
add_subdirectory(greeter)

# Here, so that each example's own CMakeLists.txt is what a user would write.
foreach(program call-styles greeter-client greeter-server)
  roost_own_code(${program})
endforeach()
