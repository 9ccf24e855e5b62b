add_layer(nccl_tests json.cpp log.cpp report.cpp text.cpp USES contest output)
