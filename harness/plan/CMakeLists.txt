add_layer(plan json.cpp launches.cpp USES cases output)
