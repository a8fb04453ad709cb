// Which calls the kernels take. The limits are where a loop of OpenBLAS's calls catches up.
#pragma once

#include <plinalg/backend/ops/decompositions.hpp>

#include "kernels.hpp"

namespace plinalg::simd {

struct Terms {
  Kernel (*family)(const Target& target);
  /// Of the first matrix. `scratch_bytes` must hold the tiles.
  Index most_extent;
  /// The same for a few items, which leave most lanes idle.
  Index most_alone;
  /// Beside a product's, for each of the operation's nominal flops.
  double slowness = 1;
  /// How many larger items each thread needs to keep up with OpenBLAS, which has no lanes to fill.
  Index least_per_thread = 8;
  /// Whether OpenBLAS is faster, however many items there are.
  bool is_slower = false;
};

template <class Op, class... Ops>
concept OneOf = (std::same_as<Op, Ops> || ...);
template <class Op, class... Ops>
constexpr bool is_in(ops::List<Ops...> /*list*/) {
  return OneOf<Op, Ops...>;
}

/// A tile of larger items leaves the second cache.
inline Index most_factored(const Operand& a) { return is_complex(a.type) ? 64 : 96; }

inline Terms terms(const ops::Gemm& op) {
  const bool by_columns = !is_complex(op.c.type) && op.a.is_plain() && op.c.is_plain();
  return by_columns ? Terms{products_by_columns, 64, 0, 1, 1} : Terms{products, 12, 0};
}
inline Terms terms(const ops::Trsm& /*op*/) { return {products, 32, 0, 2}; }
Terms terms(const OneOf<ops::Potrf, ops::Posv> auto& op) {
  return {cholesky, most_factored(op.a), 0};
}
Terms terms(const OneOf<ops::Getrf, ops::Gesv> auto& op) { return {lu, most_factored(op.a), 0}; }
inline Terms terms(const ops::Potrs& /*op*/) { return {cholesky, 48, 0}; }
inline Terms terms(const ops::Getrs& /*op*/) { return {lu, 48, 0}; }
// A fused driver saves the core's many calls too.
inline Terms terms(const ops::Cholesky& op) { return {cholesky, most_factored(op.a), 24}; }
inline Terms terms(const ops::SolveCholesky& op) {
  return {cholesky, most_factored(op.factor), 24};
}
template <class Op>
concept ScreenedLuDriver = is_in<Op>(ScreenedLuDrivers{});
/// In single precision, most large items fail the screen and are factored again.
Terms terms(const ScreenedLuDriver auto& op) {
  return {screened_lu, 1024, 256, 1, 1, is_single(op.a.type) && op.a.height().least > 256};
}

inline Terms qr_terms(const Operand& a) {
  return {qr, a.largest().cols <= 8 ? most_side : most_factored(a), 0};
}
Terms terms(const OneOf<ops::Geqrf, ops::Qr, ops::Orgqr, ops::Lstsq> auto& op) {
  return qr_terms(op.a);
}
inline Terms terms(const ops::FormQ& op) { return qr_terms(op.q); }
inline Terms terms(const ops::Ormqr& op) { return qr_terms(op.factor); }
/// A complex item's rotations are real, so it takes far less than its nominal flops say.
inline Terms spectral_terms(const Operand& a) {
  return {spectral, 28, 4, is_complex(a.type) ? 1.2 : 2.4};
}
Terms terms(const OneOf<ops::Syevd, ops::Eigh, ops::Gesvd> auto& op) {
  return spectral_terms(op.a);
}
inline Terms terms(const ops::Svd& op) { return spectral_terms(op.problem.a); }
inline Terms terms(const ops::Expm& op) {
  return is_complex(op.a.type) ? Terms{exponential, 20, 12} : Terms{exponential, 32, 24};
}

/// Whether the call asks for an answer on doubtful items too, which only a GPU's kernels give.
template <class Op>
bool needs_care(const Op& op) {
  if constexpr (std::same_as<Op, ops::Lstsq>) return op.factor.present();
  if constexpr (OneOf<Op, ops::Solve, ops::Det>) return op.only_undecided;
  if constexpr (std::same_as<Op, ops::ScreenedGetrf>) return op.status.present();
  return false;
}

}  // namespace plinalg::simd
