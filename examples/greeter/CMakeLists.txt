roost_add_proto(greeter_api greeter.proto)

add_executable(greeter-server server.cpp)
target_link_libraries(greeter-server PRIVATE greeter_api)

add_executable(greeter-client client.cpp)
target_link_libraries(greeter-client PRIVATE greeter_api)
