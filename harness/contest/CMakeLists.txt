add_layer(contest contest.cpp factors.cpp ranking.cpp USES figures)
