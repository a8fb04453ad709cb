# shellcheck shell=bash
# An installed tree works after a move: the command, the drop-in, pkg-config and find_package.
source "$(dirname "$0")/common.sh"
need pkg-config readelf cc gfortran

prefix=$work/moved
install_and_move "$prefix"
expect_self_contained "$prefix"
expect_backends "$prefix" "$HAS_CUDA"
for library in libplinalg libplinalg_io libplinalg_verify; do
  expect "SONAME.*$library\.so\.[0-9]" readelf -d "$prefix/$LIBDIR/$library.so"
done
reject 'NEEDED.*(libplinalg|libz)' readelf -d "$prefix/$LIBDIR/libplinalg.so"
expect 'ragged' "$prefix/bin/plinalg" bench --list
expect_plain_compiler_solves "$prefix"
read -ra flags < <(PKG_CONFIG_PATH=$prefix/$LIBDIR/pkgconfig pkg-config --cflags --libs plinalg)
cc -std=c99 -Wall -Wextra -Wpedantic -Werror "$SOURCE/bindings/c/examples/solve.c" "${flags[@]}" -o in-c
expect '^x = 1, 2 3$' ./in-c
gfortran -std=f2018 -Wall -Werror "$SOURCE/bindings/c/examples/eigenvalues.f90" "${flags[@]}" -o in-fortran
expect '^values = 1.0 3.0 4.0 5.0$' ./in-fortran

mv "$prefix" "$work/moved again"
expect_drop_in_takes_over "$work/moved again"
cp -r "$SOURCE/apps/examples/solve" project
cmake -S project -B project/build -DCMAKE_PREFIX_PATH="$work/moved again"
cmake --build project/build
expect '^x = 1 2$' project/build/solve
