# shellcheck shell=bash
# FetchContent from a git URL brings the library and its plugins, and nothing else of ours.
source "$(dirname "$0")/common.sh"
need git ninja
git -C "$SOURCE" ls-files --error-unmatch CMakeLists.txt >/dev/null 2>&1 ||
  skip "the sources are not a git checkout"

# A repository of the working tree, so that edits are tested before they are committed.
git -C "$SOURCE" ls-files -z --cached --others --exclude-standard >files
mkdir origin
tar -c -C "$SOURCE" --null --ignore-failed-read -T "$work/files" | tar -x -C origin
unset "${!GIT_@}"
export GIT_CONFIG_GLOBAL=/dev/null
git -C origin init --quiet --initial-branch=main
git -C origin add --all
git -C origin -c user.name=test -c user.email= commit --quiet --message test

cp -r "$SOURCE/tests/install/fetch" project
cp "$SOURCE/apps/examples/solve/solve.cpp" project
cmake -S project -B build -G Ninja -Dplinalg_url="file://$work/origin" -DPLINALG_CUDA=OFF \
  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0
cmake --build build --target solve --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
expect '^x = 1 2$' build/solve

expect 'Total Tests: 0' ctest --test-dir build --show-only
reject '_tests|plinalg_cli|^package' ninja -C build -t targets all
reject ' -W| -fvisibility| -fPIC| -D' ninja -C build -t commands -s CMakeFiles/solve.dir/solve.cpp.o
cmake --install build --prefix installed
[[ ! -e installed ]] || fail "the project installs plinalg without being asked"
