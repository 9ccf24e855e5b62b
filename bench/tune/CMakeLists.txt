add_layer(tune
  candidates.cpp command.cpp report.cpp sentences.cpp settings_to_paste.cpp split_search.cpp
  tuning.cpp
  USES advice session)
add_layer(tune_worker measure.cpp USES session_worker tune)
