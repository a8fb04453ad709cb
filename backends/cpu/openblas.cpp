#include "openblas.hpp"

#include <cblas.h>
#include <pthread.h>
#include <strings.h>

#include <algorithm>
#include <cstring>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap dictates these names
extern "C" {
/// The threads that OpenBLAS has, and those that a call may use. Both count the caller.
extern int blas_num_threads, blas_cpu_number;
void gotoblas_dynamic_quit();
void __real_gotoblas_dynamic_init();
char* __real_getenv(const char* name);
int __real_pthread_create(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);
}

namespace plinalg::cpu::openblas {
namespace {

// OpenBLAS starts as the plugin loads, perhaps before our constructors have run.
constinit int threads_at_load = 1;
constinit const char* default_kernels = nullptr;
constinit thread_local bool thread_was_refused = false;

[[maybe_unused]] bool kernels_are(std::initializer_list<const char*> names) {
  return std::any_of(names.begin(), names.end(), [](const char* name) {
    return strcasecmp(name, openblas_get_corename()) == 0;
  });
}

/// The kernels for the CPU's widest instructions, or null if those in use have them.
const char* better_kernels() {
#ifdef __x86_64__
  if (kernels_are({"SkylakeX", "Cooperlake", "SapphireRapids"})) return nullptr;
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
    return "SkylakeX";
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      !kernels_are({"Haswell", "Zen", "Excavator"}))
    return "Haswell";
#endif
  return nullptr;
}

}  // namespace

int wanted_threads() { return threads_at_load; }

void forget_threads() { blas_num_threads = blas_cpu_number = 1; }

void use_threads(int threads) { blas_cpu_number = std::min(threads, blas_num_threads); }

bool add_thread(cpu_set_t cores) {
  const int threads = blas_num_threads;
  thread_was_refused = false;
  openblas_set_num_threads(threads + 1);
  if (thread_was_refused) {
    blas_num_threads = blas_cpu_number = threads;
    return false;
  }
  openblas_setaffinity(threads - 1, sizeof cores, &cores);
  return true;
}

std::string kernel_advice() {
  if (better_kernels() == nullptr) return {};
  return std::string("OpenBLAS uses its ") + openblas_get_corename() +
         " kernels, which leave much of this CPU idle; fix: unset OPENBLAS_CORETYPE";
}

/// OpenBLAS takes some CPUs that are newer than itself for a Pentium 4 or a Haswell, and the
/// system's updates do not reach this copy. So it chooses again, with a default for its variable.
extern "C" void __wrap_gotoblas_dynamic_init() {
  __real_gotoblas_dynamic_init();
  default_kernels = better_kernels();
  if (default_kernels == nullptr) return;
  gotoblas_dynamic_quit();
  __real_gotoblas_dynamic_init();
}

extern "C" const char* __wrap_getenv(const char* name) {
  const char* value = __real_getenv(name);
  return value == nullptr && std::strcmp(name, "OPENBLAS_CORETYPE") == 0 ? default_kernels : value;
}

/// Called as OpenBLAS loads, when nobody has yet made sure of memory for its threads.
extern "C" int __wrap_blas_thread_init() {
  threads_at_load = blas_cpu_number;
  forget_threads();
  return 0;
}

/// Called before a fork and at exit. Stopping the threads would hang another thread's call.
extern "C" int __wrap_blas_thread_shutdown_() { return 0; }

/// OpenBLAS ignores a refusal, and would then wait for ever for that thread's results.
extern "C" int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                     void* (*run)(void*), void* argument) {
  const int error = __real_pthread_create(thread, attributes, run, argument);
  thread_was_refused = error != 0;
  return error;
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace plinalg::cpu::openblas
