add_layer(session
  dry_run.cpp fitness.cpp start.cpp step_model.cpp user_kernels.cpp variable_warnings.cpp
  workers.cpp
  USES frameworks launch results)
add_layer(session_worker layer_kernels.cpp replay.cpp session.cpp USES measure session)
