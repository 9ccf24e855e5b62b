add_layer(advice case_remarks.cpp case_tables.cpp chain_sentences.cpp conclusion.cpp decision.cpp
  paste.cpp sentences.cpp
  USES frameworks results)
