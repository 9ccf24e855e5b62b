add_layer(report kinds.cpp page.cpp USES explain run tune)
