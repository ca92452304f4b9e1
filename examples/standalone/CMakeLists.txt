cmake_minimum_required(VERSION 3.25)
project(shop CXX)

find_package(roost CONFIG REQUIRED)
roost_add_proto(orders_api orders.proto money.proto)

add_executable(orders-server server.cpp)
target_link_libraries(orders-server PRIVATE orders_api)

add_executable(orders-client client.cpp)
target_link_libraries(orders-client PRIVATE orders_api)

add_executable(orders-test test.cpp)
target_link_libraries(orders-test PRIVATE orders_api roost::testing)
