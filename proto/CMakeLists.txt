roost_generate_library(roost_proto roost/v1/errors.proto roost/v1/monitor.proto roost/v1/pages.proto
  roost/v1/records.proto)
