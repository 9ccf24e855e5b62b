add_layer(run conclusion.cpp ranking.cpp report.cpp series_table.cpp USES results)
