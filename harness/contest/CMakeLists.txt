add_layer(contest contest.cpp factors.cpp ignored_settings.cpp ranking.cpp USES figures)
