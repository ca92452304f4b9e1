# The CMakeLists.txt of these two is what a user would write, so Roost's own flags are added here.
add_subdirectory(bookshop)
add_subdirectory(greeter)
foreach(program IN ITEMS bookshop-checkout bookshop-prices bookshop-stock greeter-client greeter-server)
  roost_own_code(${program})
endforeach()

roost_add_proto(shop_api call-styles/shop.proto IMPORT_DIRS call-styles)
roost_add_proto(numbers_api streams/numbers.proto IMPORT_DIRS streams)

# Each of the rest is one file, and runs both ends in one process.
set(examples attachments call-styles callbacks events interceptors limits oneway own-loop routing streams telemetry
  test-kit untyped)
if(ROOST_WITH_GRPC)
  list(APPEND examples grpc)
endif()
foreach(example IN LISTS examples)
  add_executable(example-${example} ${example}/main.cpp)
  target_link_libraries(example-${example} PRIVATE greeter_api numbers_api shop_api)
  roost_own_code(example-${example})
endforeach()
target_link_libraries(example-test-kit PRIVATE roost::testing)
list(TRANSFORM examples PREPEND example-)
set(ROOST_EXAMPLES ${examples} PARENT_SCOPE)
