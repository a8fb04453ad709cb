#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace plinalg::python {

/// Releases the GIL for a scope. Before 3.14, Python ends a daemon thread that wants it back during
/// shutdown by unwinding its stack, which would abort the process. This blocks it, as 3.14 does.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  WithoutGil(WithoutGil&&) = delete;
  WithoutGil& operator=(WithoutGil&&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace plinalg::python
