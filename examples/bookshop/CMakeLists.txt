roost_add_proto(bookshop_api bookshop.proto)

foreach(service IN ITEMS checkout prices stock)
  add_executable(bookshop-${service} ${service}.cpp)
  target_link_libraries(bookshop-${service} PRIVATE bookshop_api)
endforeach()
