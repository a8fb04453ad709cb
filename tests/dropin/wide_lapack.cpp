// A LAPACK with 64-bit integers that is linked to no BLAS, and only says that it was called.
#include <cstdio>

extern "C" [[gnu::visibility("default")]] void dgesv_() { std::fputs("the wide dgesv\n", stderr); }
