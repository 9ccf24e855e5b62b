add_layer(advice case_tables.cpp decision.cpp paste.cpp sentences.cpp USES frameworks results)
