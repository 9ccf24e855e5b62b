add_layer(session
  dry_run.cpp fitness.cpp options.cpp start.cpp step_model.cpp user_kernels.cpp workers.cpp
  USES frameworks launch results)
add_layer(session_worker fit_plan.cpp layer_kernels.cpp replay.cpp session.cpp USES measure session)
