roost_generate_library(roost_proto roost/v1/errors.proto roost/v1/heartbeat.proto roost/v1/records.proto)
