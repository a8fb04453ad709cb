# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/../support/script.sh"

# Installs the build, and then moves the tree to the given folder.
install_and_move() {
  # The manifest lists the user's own installation, if there is one.
  local manifest=$BUILD/install_manifest.txt status=0
  [[ ! -e $manifest ]] || mv "$manifest" "$manifest.kept"
  DESTDIR=$work cmake --install "$BUILD" --prefix /first >/dev/null || status=$?
  rm -f "$manifest"
  [[ ! -e $manifest.kept ]] || mv "$manifest.kept" "$manifest"
  ((status == 0)) || fail "cmake --install failed"
  mv "$work/first" "$1"
}

binaries_in() { find "$1" -type f \( -name '*.so*' -o -path '*/bin/*' \); }

# Every library is found, none through the build tree, and none through the working directory.
expect_self_contained() {
  local file
  while read -r file; do
    reject 'not found' ldd "$file"
    readelf -d "$file" | sed -n 's/.*R\(UN\)\?PATH.*\[\(.*\)\]/\2/p' | tr : '\n' >search-path
    ! grep -v '^[/$]' search-path || fail "$file looks in the working directory"
    ! grep -F -e "$BUILD/" -e "$SOURCE/" search-path || fail "$file looks into the checkout"
  done < <(binaries_in "$1")
  ! grep -rIlF -e "$BUILD/" -e "$SOURCE/core" -e "$work/first" "$1" || fail "a path is built in"
}

expect_plain_compiler_solves() {
  local flags
  flags=$(PKG_CONFIG_PATH=$1/$LIBDIR/pkgconfig pkg-config --cflags --libs plinalg)
  cp "$SOURCE/apps/examples/solve/solve.cpp" .
  # pkg-config escapes spaces for a shell.
  eval "\"\$CXX\" -std=c++20 -Wall -Werror solve.cpp $flags -o solve"
  expect '^x = 1 2$' ./solve
  # It calls nothing in libplinalg_verify, which the shadow mode must find by itself.
  PLINALG_SHADOW=1 expect '^x = 1 2$' ./solve
  cat >all.cpp <<'EOF'
#include <plinalg/conformance.hpp>
#include <plinalg/io.hpp>
int main() {
  return plinalg::conformance::case_names({}).empty() ||
         plinalg::format_of("a.npy") != plinalg::FileFormat::npy;
}
EOF
  eval "\"\$CXX\" -std=c++20 all.cpp $flags -o all"
  ./all || fail "a program cannot use the files and the conformance suite"
}

expect_drop_in_takes_over() {
  # shellcheck disable=SC2046 # The flags are separate words.
  "$CXX" -x c "$SOURCE/apps/dropin/timing/unmodified.c" $(pkg-config --cflags --libs openblas) \
    -o unmodified
  PLINALG_TRACE=1 PLINALG_OFFLOAD_MIN=0 \
    expect 'dposv_.* taken by cpu' "$1/bin/plinalg" run --backend cpu -- ./unmodified 40 1
}

expect_backends() {
  expect '^cpu +available' "$1/bin/plinalg" backends
  [[ $2 == ON ]] || {
    reject '^cuda' "$1/bin/plinalg" backends
    return
  }
  expect '^cuda ' "$1/bin/plinalg" backends
  expect '^cuda-kernels ' "$1/bin/plinalg" backends
  reject 'shared object|did not load' "$1/bin/plinalg" backends
}
