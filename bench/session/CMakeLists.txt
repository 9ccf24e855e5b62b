add_layer(session dry_run.cpp fitness.cpp workers.cpp USES config launch results)
