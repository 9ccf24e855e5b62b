# The frameworks' fusion policies, and what they predict.
target_sources(overlap_front PRIVATE
  buckets.cpp
  cycle.cpp
  frameworks.cpp
  link.cpp
  pack.cpp
  partition.cpp
  paste.cpp
  prediction.cpp
  profile.cpp
  simulate.cpp
  ../config/csv_table.cpp
  ../config/model_file.cpp
  ../config/number_style.cpp
  ../report/buckets_report.cpp
  ../report/prediction_report.cpp
  ../report/prediction_sources.cpp
  ../report/prediction_words.cpp)
