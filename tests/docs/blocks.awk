# Sorts the code blocks of Markdown pages into files in the working directory:
#   excerpt-N    a block after <!-- from: FILE -->; its first two lines are its place and FILE
#   program-N.cpp   a C++ block that has main()
#   fragments.cpp   every other C++ block, as the body of a function
# A fragment may use `ctx`, and the parameters that a comment before it lists:
#   <!-- given: pl::Matrix<double> a, double alpha -->
function comment_text() {
  sub(/^ *<!-- [a-z]+: */, "")
  sub(/ *-->.*/, "")
  return $0
}

function open_block() {
  inside = 1
  cpp = $0 ~ /``` *(cpp|c\+\+|cuda)/
  place = FILENAME ":" FNR
  origin = "#line " (FNR + 1) " \"" FILENAME "\"\n"
  text = body = includes = ""
}

function close_block() {
  ++count
  if (from != "") {
    printf "%s\n%s\n%s", place, from, text > ("excerpt-" count)
  } else if (cpp && text ~ /int main\(/) {
    printf "%s%s", origin, text > ("program-" count ".cpp")
  } else if (cpp) {
    printf "%s#line %d \"%s\"\n", includes, FNR, FILENAME > "fragments.cpp"
    printf "void fragment_%d(pl::Context& ctx%s) { {\n%s%s} }\n", count, given, origin, body > "fragments.cpp"
  }
  inside = 0
  from = given = ""
}

BEGIN {
  print "#include <iostream>\n#include <plinalg/plinalg.hpp>\nnamespace pl = plinalg;" > "fragments.cpp"
  print "int main() {}" > "fragments.cpp"
}
/^ *```/ { if (inside) close_block(); else open_block(); next }
inside {
  text = text $0 "\n"
  if ($0 ~ /^ *#include/) includes = includes $0 "\n"; else body = body $0
  body = body "\n"
  next
}
/^ *<!-- from: / { from = comment_text() }
/^ *<!-- given: / { given = given ", " comment_text() }
