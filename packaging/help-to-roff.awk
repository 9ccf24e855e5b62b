# Turns one --help text into roff. Under a heading, each flag and its help become a tagged paragraph.
# Other indented lines, such as examples, keep their form.

function escaped(text,    result, i, letter) {
  result = "\\&"
  for (i = 1; i <= length(text); i++) {
    letter = substr(text, i, 1)
    result = result (letter in special ? special[letter] : letter)
  }
  return result
}

function verbatim(wanted) {
  if (wanted != is_verbatim) print (wanted ? ".EX" : ".EE")
  is_verbatim = wanted
}

BEGIN {
  special["\\"] = "\\e"; special["-"] = "\\-"; special["'"] = "\\(aq"; special["`"] = "\\(ga"
  is_verbatim = 0
}

/^ *$/ { verbatim(0); in_list = in_examples = 0; after_blank = 1; next }

/^[A-Za-z][A-Za-z -]*:$/ {
  verbatim(0)
  print ".SS " escaped(substr($0, 1, length($0) - 1))
  in_examples = tolower($0) ~ /^example/
  in_list = !in_examples
  after_blank = 0
  next
}

in_list && /^            / { sub(/^ +/, ""); print escaped($0); next }

in_list && /^  / {
  sub(/^ +/, "")
  sub(/, +--/, ", --")
  gap = index($0, "  ")
  tag = gap ? substr($0, 1, gap - 1) : $0
  print ".TP"
  print "\\fB" escaped(tag) "\\fR"
  help = substr($0, length(tag) + 1)
  sub(/^ +/, "", help)
  if (help != "") print escaped(help)
  next
}

{
  if (after_blank || in_list || /^Usage:/) print ".PP"
  after_blank = in_list = 0
  verbatim(in_examples || $0 ~ /^ /)
  print escaped($0)
}

END { verbatim(0) }
