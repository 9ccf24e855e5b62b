add_layer(figures figures.cpp sample.cpp summary.cpp USES plan)
