# shellcheck shell=bash
# The base package works alone and needs no CUDA, and the others unpack on top of it.
source "$(dirname "$0")/common.sh"
need dpkg-deb dpkg-shlibdeps file pkg-config readelf

cpack --config "$BUILD/CPackConfig.cmake" -B packages
base=(packages/plinalg_*.deb)
for library in libgfortran libfmt libarchive libmatio zlib1g 'libstdc\+\+'; do
  expect "$library" dpkg-deb --field "${base[0]}" Depends
done
reject 'blas|lapack|cuda|libcu|nvidia' dpkg-deb --field "${base[0]}" Depends
dpkg-deb --extract "${base[0]}" root
prefix=$work/root/usr
while read -r file; do
  reject 'NEEDED.*libcu' readelf -d "$file"
done < <(binaries_in "$prefix")
# These are opened at first use.
reject 'libarchive|libmatio|libhdf5' ldd "$prefix/bin/plinalg"
for file in a.npz a.mat; do
  "$prefix/bin/plinalg" random 2 3 -o $file
  expect 2x3 "$prefix/bin/plinalg" info $file
done
expect_backends "$prefix" OFF
expect_plain_compiler_solves "$prefix"
expect_drop_in_takes_over "$prefix"

for package in packages/plinalg-*.deb; do
  expect 'plinalg \(= ' dpkg-deb --field "$package" Depends
  dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-old-files --directory root
done
if [[ $HAS_CUDA == ON ]]; then
  expect 'cudart.*cublas.*cusolver.*cusparse' dpkg-deb --field packages/plinalg-cuda_*.deb Depends
  expect 'plinalg-cuda' dpkg-deb --field packages/plinalg-bench_*.deb Depends
fi
expect_self_contained "$prefix"
expect_backends "$prefix" "$HAS_CUDA"
