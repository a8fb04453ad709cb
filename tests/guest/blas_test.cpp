// This program has a BLAS of its own: the system's OpenBLAS, with some routines replaced.
#include <dlfcn.h>

#include <atomic>
#include <thread>

#include "child.hpp"

extern "C" int openblas_get_num_threads();
extern "C" void openblas_set_num_threads(int threads);

// The plugin calls the first four itself, LAPACKE the next two, and LAPACK the rest.
#pragma GCC visibility push(default)
extern "C" {
void cblas_dgemm() { std::abort(); }
void cblas_dtrsm() { std::abort(); }
void LAPACKE_dgetrf_work() { std::abort(); }
void omp_set_num_threads() { std::abort(); }
void dgetrf_() { std::abort(); }
void dgesdd_() { std::abort(); }
void dgemv_() { std::abort(); }
void dlarfg_() { std::abort(); }
}
#pragma GCC visibility pop

namespace plinalg::test {
namespace {

TEST(ProgramsBlas, IsNeverCalled) {
  EXPECT_TRUE(succeeds_in_child([] {
    Context ctx("cpu");
    const Host values = svdvals(ctx, Host(50, 50, 1)).to_host();
    return std::abs(values(0, 0) - 50) < 1e-12 && computes_in_a_new_context();
  }));
}

TEST(ProgramsBlas, IsNotReplacedByOurs) {
  EXPECT_TRUE(succeeds_in_child([] {
    void* plugin = dlopen(PLINALG_PLUGIN_DIR "/plinalg_backend_cpu.so", RTLD_NOW);
    const auto has = [&](const char* name) { return dlsym(plugin, name) != nullptr; };
    return plugin != nullptr && has("plinalg_plugin") &&
           std::ranges::none_of(std::array{"cblas_dgemm", "dgemm_", "dgetrf_", "xerbla_",
                                           "LAPACKE_dgetrf_work", "openblas_set_num_threads"},
                                has);
  }));
}

TEST(ProgramsBlas, KeepsItsThreadsDuringABatch) {
  EXPECT_TRUE(succeeds_in_child([] {
    openblas_set_num_threads(7);
    std::atomic<bool> done = false;
    std::atomic<bool> changed = false;
    std::thread watcher([&] {
      while (!done) changed = changed || openblas_get_num_threads() != 7;
    });
    Context ctx("cpu");
    bool right = true;
    for (int round = 0; round < 50; ++round) right = right && multiplies_a_batch(ctx);
    done = true;
    watcher.join();
    return right && !changed && openblas_get_num_threads() == 7;
  }));
}

}  // namespace
}  // namespace plinalg::test
