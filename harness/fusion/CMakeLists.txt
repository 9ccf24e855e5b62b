# The frameworks' fusion policies, and what they predict.
