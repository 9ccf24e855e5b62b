add_layer(nccl_tests infer.cpp json.cpp log.cpp report.cpp row.cpp text.cpp USES contest output)
