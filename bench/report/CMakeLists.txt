add_layer(report command.cpp kinds.cpp page.cpp USES explain nccl_tests run tune)
