# shellcheck shell=bash
# The example backend, built by Clang against an installed tree, as docs/writing-a-backend.md says.
source "$(dirname "$0")/common.sh"
need clang++ readelf nm

install_and_move "$work/the prefix"
PATH="$work/the prefix/bin:$PATH"
cp -r "$SOURCE/apps/examples/backend" simple
cd simple || exit
CXX=clang++ cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$work/the prefix"
cmake --build build
expect 'clang version' readelf -p .comment build/plinalg_backend_simple.so
[[ $(nm -D --defined-only --format=just-symbols build/*.so) == plinalg_plugin ]] ||
  fail "the plugin exports more than its entry point"
expect 'simple: [1-9][0-9]* passed, 0 failed' ctest --test-dir build --verbose

reject '^simple' plinalg backends
export PLINALG_PLUGIN_PATH=$PWD/build
expect '^simple +available +gemm in three loops' plinalg backends
plinalg random 40 40 -o A.npy
plinalg random 40 2 -o B.npy
expect ' on simple in' plinalg matmul A.npy B.npy --backend simple --verify -o C.npy
expect ' on cpu in' plinalg solve A.npy B.npy --backend simple --verify -o X.npy
