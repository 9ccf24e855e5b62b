add_layer(tune advice.cpp candidates.cpp race.cpp report.cpp tuning.cpp USES frameworks run)
