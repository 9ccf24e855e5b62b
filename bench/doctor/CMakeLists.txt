add_layer(doctor checks.cpp report.cpp USES session)
