// A BLAS with 64-bit integers under the usual names, which only says that it was called.
#include <cstdint>
#include <cstdio>

#pragma GCC visibility push(default)
extern "C" std::int64_t isamax_(const std::int64_t* n) { return *n > 0 ? 1 : 0; }
extern "C" void dgemm_() { std::fputs("the wide dgemm\n", stderr); }
#pragma GCC visibility pop
