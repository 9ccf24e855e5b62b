add_layer(plan json.cpp launches.cpp USES output schemes)
