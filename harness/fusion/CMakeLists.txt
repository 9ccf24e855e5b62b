# The frameworks' fusion policies, and what they predict.
target_sources(overlap_front PRIVATE
  ../../bench/policies/buckets.cpp
  ../../bench/policies/cycle.cpp
  ../../bench/policies/frameworks.cpp
  ../../bench/predict/link.cpp
  ../../bench/policies/pack.cpp
  ../../bench/policies/partition.cpp
  ../../bench/policies/paste.cpp
  ../../bench/predict/prediction.cpp
  ../../bench/predict/profile.cpp
  ../../bench/predict/simulate.cpp
  ../config/csv_table.cpp
  ../config/model_file.cpp
  ../config/number_style.cpp
  ../../bench/policies/report.cpp
  ../../bench/predict/report.cpp
  ../../bench/predict/sources.cpp
  ../../bench/predict/words.cpp)
