add_layer(doctor checks.cpp command.cpp USES session)
add_layer(doctor_worker measure.cpp USES doctor session_worker)
