"""`python -m overlap_bench` prints the prefix that holds the manual and the examples."""

from . import PREFIX

print(PREFIX)
