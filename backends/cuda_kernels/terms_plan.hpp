// The operations, types and sizes that we have kernels for. It needs no CUDA, so that tests can pin
// them on any machine.
#pragma once

#include <cuda_device/properties.hpp>
#include <plinalg/backend/operations.hpp>
#include <plinalg/backend/ops/every.hpp>

#include "tiny/tiny_plan.hpp"

namespace plinalg::kernels {

namespace ops = backend::ops;

struct Terms {
  /// False if there is no kernel for the call's element type.
  bool covers_type = true;
  /// The largest side of the first matrix operand that the kernels take; 0 for no limit.
  Index max_extent = 0;
  /// True if the kernels take any strides and conjugated inputs. Otherwise operands arrive in the
  /// layouts that the operation declares.
  bool any_layout = true;
  /// True if the kernels can be launched for the bounds of sizes that only the device knows.
  bool runs_at_bounds = true;
  /// Unless null, why this very call is declined.
  const char* refusal = nullptr;
};

template <class Op, class... Ops>
concept OneOf = (std::same_as<Op, Ops> || ...);

Terms product_terms(Shape c, Index depth);
Terms solver_terms(DType type, const gpu::Properties& gpu);
/// A batch may have items beyond those.
Terms batch_solver_terms(const backend::Operand& a, DType type, const gpu::Properties& gpu);
Terms qr_terms(const backend::Operand& a, bool is_tiny, bool is_tall);
Terms spectral_terms(DType type, const gpu::Properties& gpu);

/// The matrix that an operation decomposes, or the factors that it applies.
const backend::Operand& matrix_of(const auto& op) {
  if constexpr (requires { op.a; }) {
    return op.a;
  } else {
    return op.factor;
  }
}

Terms terms(const ops::Solve& op, DType type, const gpu::Properties& gpu);
Terms terms(const ops::SolveCholesky& op, DType type, const gpu::Properties& gpu);
Terms terms(const ops::Geev& op, DType type, const gpu::Properties& gpu);
inline Terms terms(const ops::Eig& op, DType type, const gpu::Properties& gpu) {
  return terms(op.problem, type, gpu);
}
Terms terms(const ops::Expm& op, DType type, const gpu::Properties& gpu);
Terms terms(const ops::JudgeQr& op, DType type, const gpu::Properties& gpu);
Terms terms(const ops::Lstsq& op, DType type, const gpu::Properties& gpu);

namespace tall {
bool suits(const ops::Geqrf& op);
bool suits(const ops::Orgqr& op);
bool suits(const ops::Ormqr& op);
}  // namespace tall

Terms terms(const OneOf<ops::Spmm, ops::ScreenRows, ops::ScreenLu> auto& /*op*/, DType /*type*/,
            const gpu::Properties& /*gpu*/) {
  return {};
}
Terms terms(const OneOf<ops::Gemm, ops::Syrk> auto& op, DType /*type*/,
            const gpu::Properties& /*gpu*/) {
  return product_terms(op.c.largest(), op.a.largest().cols);
}
Terms terms(const OneOf<ops::Trsm, ops::Potrf, ops::Potrs, ops::Posv, ops::Getrf, ops::Getrs,
                        ops::Gesv> auto& op,
            DType type, const gpu::Properties& gpu) {
  return batch_solver_terms(matrix_of(op), type, gpu);
}
Terms terms(const OneOf<ops::Det, ops::Cholesky, ops::JudgeCholesky, ops::KeepUndecided,
                        ops::ScreenedGetrf, ops::SettleLu> auto& /*op*/,
            DType type, const gpu::Properties& gpu) {
  return solver_terms(type, gpu);
}
Terms terms(const OneOf<ops::Geqrf, ops::Orgqr, ops::Ormqr> auto& op, DType /*type*/,
            const gpu::Properties& /*gpu*/) {
  return qr_terms(matrix_of(op), tiny::holds(op), tall::suits(op));
}
Terms terms(const OneOf<ops::Syevd, ops::Gesvd> auto& /*op*/, DType type,
            const gpu::Properties& gpu) {
  return spectral_terms(type, gpu);
}
Terms terms(const OneOf<ops::Eigh, ops::Svd> auto& /*op*/, DType /*type*/,
            const gpu::Properties& /*gpu*/) {
  return {.max_extent = tiny::side};
}

/// Its family then declares `void run(const Op&, const backend::Call&, gpu::Device&)`.
template <class Op>
concept HasKernel = requires(const Op& op, const gpu::Properties& gpu) {
  kernels::terms(op, DType::f64, gpu);
};

}  // namespace plinalg::kernels
