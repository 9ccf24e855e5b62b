add_layer(doctor checks.cpp command.cpp report.cpp USES session)
add_layer(doctor_worker measure.cpp USES doctor measure)
