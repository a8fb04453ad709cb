#include "solvers.hpp"

namespace plinalg::kernels {

void run(const ops::Potrf& op, const backend::Call& call, gpu::Device& device) {
  run(ops::Posv{op.a, {}, op.status, {}, op.triangle}, call, device);
}

void run(const ops::Getrf& op, const backend::Call& call, gpu::Device& device) {
  run(ops::Gesv{op.a, op.pivots, {}, op.status}, call, device);
}

}  // namespace plinalg::kernels
