roost_add_proto(shop_api shop.proto)

add_executable(call-styles main.cpp)
target_link_libraries(call-styles PRIVATE shop_api)
