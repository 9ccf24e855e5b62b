add_layer(plan json.cpp plan.cpp USES output schemes)
