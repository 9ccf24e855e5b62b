add_layer(explain causes.cpp remedies.cpp report.cpp stand_ins.cpp symptoms.cpp words.cpp USES run)
