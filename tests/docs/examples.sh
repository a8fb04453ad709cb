# shellcheck shell=bash
# Every C++ block of the manual compiles and links, or is an excerpt of a file that does. Whole
# programs are run too. blocks.awk says how a page marks its blocks. The arguments are compiler flags.
source "$(dirname "$0")/../support/script.sh"
shopt -s nullglob
awk -f "$SOURCE/tests/docs/blocks.awk" "$SOURCE"/*.md "$SOURCE"/docs/*.md

# Line breaks and indentation may differ, and a line that starts with "// ..." stands for a gap.
for excerpt in excerpt-*; do
  { read -r place && read -r file; } <"$excerpt"
  rest=$(tr -d ' \n' <"$SOURCE/$file")
  while read -r piece; do
    [[ $rest == *"$piece"* ]] || fail "$place differs from $file"
    rest=${rest#*"$piece"}
  done < <(tail -n +3 "$excerpt" | sed 's|^ *// \.\.\..*|\r|' | tr -d ' \n' | tr '\r' '\n' && echo)
done

for file in fragments.cpp program-*.cpp; do
  "$CXX" -std=c++20 -Werror -I"$SOURCE/core/include" "$file" "$@" -o program
  ./program
done
