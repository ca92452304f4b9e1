add_executable(protoc-gen-roost header.cpp main.cpp names.cpp)
add_executable(roost::protoc-gen-roost ALIAS protoc-gen-roost)
target_link_libraries(protoc-gen-roost PRIVATE protobuf::libprotoc protobuf::libprotobuf fmt::fmt Boost::headers)
roost_own_code(protoc-gen-roost)
