// The kernels and the threads of the plugin's own copy of OpenBLAS.
#pragma once

#include <sched.h>

#include <string>

namespace plinalg::cpu::openblas {

/// As many threads as OpenBLAS would start, by OPENBLAS_NUM_THREADS or else by the machine. It
/// starts none until `add_thread` is called.
int wanted_threads();

/// Leaves OpenBLAS with the calling thread alone. A forked child must begin with this.
void forget_threads();
/// Of those that it has. No call may be running.
void use_threads(int threads);
/// False if the system refuses the thread. It takes one buffer for good. No call may be running.
bool add_thread(cpu_set_t cores);

/// Empty unless OpenBLAS, which goes by the CPU's model, has overlooked its widest instructions.
std::string kernel_advice();

}  // namespace plinalg::cpu::openblas
