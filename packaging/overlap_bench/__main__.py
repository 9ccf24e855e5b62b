"""`python -m overlap_bench` prints the prefix that holds the manual, the examples and the header."""

from . import PREFIX

print(PREFIX)
