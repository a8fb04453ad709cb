#include "solvers.hpp"

#include "solver_plan.hpp"

namespace plinalg::kernels {
namespace {

using backend::Call;
using gpu::Properties;

Terms shared_terms(const Call& call, const Properties& gpu) {
  return {.max_extent = solvers::largest_extent(call.type, gpu.shared_bytes)};
}

}  // namespace

Terms terms(const ops::Potrf& /*op*/, const Call& call, const Properties& gpu) {
  return shared_terms(call, gpu);
}
Terms terms(const ops::Potrs& /*op*/, const Call& call, const Properties& gpu) {
  return shared_terms(call, gpu);
}
Terms terms(const ops::Posv& /*op*/, const Call& call, const Properties& gpu) {
  return shared_terms(call, gpu);
}
Terms terms(const ops::Getrf& /*op*/, const Call& call, const Properties& gpu) {
  return shared_terms(call, gpu);
}
Terms terms(const ops::Getrs& /*op*/, const Call& call, const Properties& gpu) {
  return shared_terms(call, gpu);
}
Terms terms(const ops::Gesv& /*op*/, const Call& call, const Properties& gpu) {
  return shared_terms(call, gpu);
}
Terms terms(const ops::Trsm& /*op*/, const Call& call, const Properties& gpu) {
  return shared_terms(call, gpu);
}

void run(const ops::Potrf& op, const Call& call, gpu::Device& device) {
  run(ops::Posv{op.a, {}, op.status, {}, op.triangle}, call, device);
}

void run(const ops::Getrf& op, const Call& call, gpu::Device& device) {
  run(ops::Gesv{op.a, op.pivots, {}, op.status}, call, device);
}

}  // namespace plinalg::kernels
