// The limits are where the two backends' times cross on an H100. Those of very wide tall matrices
// are cautious guesses, and for eigenvalues and complex QR single precision has double's.
#include "route_plan.hpp"

#include <array>
#include <cmath>

#include "solvers/solver_plan.hpp"

namespace plinalg::kernels {
namespace {

namespace ops = backend::ops;
using backend::Call;

/// For f32, f64, c64 and c128.
using Sides = std::array<double, 4>;
constexpr double never = std::numeric_limits<double>::infinity();

/// How many single calls the vendor's loop over so many items takes as long as. Its streams overlap
/// them only in part.
constexpr double vendor_turns(Index count) { return 1 + 0.4 * static_cast<double>(count - 1); }

/// Our solvers give an item one multiprocessor, and the vendor spreads it over all.
bool is_large(Index side, const Sides& crossovers, const Call& call) {
  const double crossover =
      crossovers.at(static_cast<int>(call.type) - static_cast<int>(DType::f32));
  return static_cast<double>(side) > crossover * std::sqrt(vendor_turns(call.count));
}

/// Beyond side 512 our Cholesky and LU spread an item too, and gain by launching for all at once.
bool is_spread(const Call& call) { return call.extent > 512 && call.count >= 8; }

bool is_large_system(const Sides& crossovers, const Call& call) {
  return !is_spread(call) && is_large(call.extent, crossovers, call);
}

bool is_large_substitution(Index right_sides, const Call& call) {
  // The vendor's streams overlap these short kernels hardly at all.
  if (call.count > 1) return is_large_system({never, never, 280, 200}, call) && right_sides == 1;
  if (right_sides == 1) return is_large(call.extent, {never, never, 135, 160}, call);
  return right_sides <= 4 && is_large(call.extent, {never, never, never, 260}, call);
}

/// The tall QR's panels are narrow, so its lead shrinks with the width; soonest in forming Q.
constexpr Index wide_cols = 256;

/// The tall QR takes many launches, which a matrix of few rows does not repay.
bool is_barely_tall(const backend::Operand& a, Index most_rows) {
  return a.table == nullptr && a.rows >= gpu::least_tall_rows && a.rows < most_rows;
}

bool loses_to_vendor(const ops::Gemm& op, const Call& call) {
  if (call.count > 1) return false;
  if (std::min(op.a.rows, op.b.cols) > 1) {
    // Too few tiles to fill the GPU, and too shallow to repay our second launch.
    return call.type == DType::f64 && op.a.cols > 900 && op.a.cols < 6000 &&
           ops::volume(op.a.rows, op.b.cols) < 130000;
  }
  const Index length = std::max(op.a.rows, op.b.cols);
  const double elements = ops::volume(length, op.a.cols);
  return is_complex(call.type) ? elements > 2.5e6
                               : elements > 6e6 && std::min(length, op.a.cols) > 1000;
}

bool loses_to_vendor(const ops::Syrk& op, const Call& call) {
  const Index depth = is_complex(call.type) ? 128 : is_single(call.type) ? 64 : 24;
  return call.count == 1 && op.a.rows <= (op.a.cols <= 16 ? 1100 : 720) && op.a.cols <= depth;
}

bool loses_to_vendor(const ops::Trsm& op, const Call& call) {
  const bool left = op.side == Side::left;
  const Index right_sides = left ? op.b.largest().cols : op.b.largest().rows;
  const Index small_side = !is_complex(call.type) ? 24 : left ? 32 : 64;
  if (call.count == 1 && right_sides > 3 && call.extent <= small_side) return true;
  return left && is_large_substitution(right_sides, call);
}

bool loses_to_vendor(const ops::Potrs& op, const Call& call) {
  return is_large_substitution(op.b.largest().cols, call);
}
bool loses_to_vendor(const ops::SolveCholesky& op, const Call& call) {
  return is_large_substitution(op.b.largest().cols, call);
}
bool loses_to_vendor(const ops::Getrs& op, const Call& call) {
  return is_large_substitution(op.b.largest().cols, call);
}

constexpr Sides cholesky_crossovers{410, 480, 290, 212};
bool loses_to_vendor(const ops::Potrf& /*op*/, const Call& call) {
  return !solvers::spreads_cholesky(call.type, call.extent, call.count) &&
         is_large_system(cholesky_crossovers, call);
}
/// It has one block per item, so it also gives way to our own `Potrf` in panels.
bool loses_to_vendor(const ops::Cholesky& /*op*/, const Call& call) {
  return solvers::spreads_cholesky(call.type, call.extent, call.count) ||
         is_large_system(cholesky_crossovers, call);
}
bool loses_to_vendor(const ops::Posv& /*op*/, const Call& call) {
  return is_large_system({never, never, 350, 270}, call);
}

constexpr Sides lu_crossovers{never, 470, 215, 205};
bool loses_to_vendor(const ops::Getrf& /*op*/, const Call& call) {
  return is_large_system(lu_crossovers, call);
}
bool loses_to_vendor(const ops::Gesv& /*op*/, const Call& call) {
  return is_large_system(lu_crossovers, call);
}

bool loses_to_vendor(const ops::Solve& /*op*/, const Call& call) {
  return is_large_system(lu_crossovers, call);
}
bool loses_to_vendor(const ops::ScreenedGetrf& /*op*/, const Call& call) {
  return is_large_system(lu_crossovers, call);
}
bool loses_to_vendor(const ops::Det& /*op*/, const Call& call) {
  return is_large_system(lu_crossovers, call);
}

/// In a batch, our QR takes as long as its tallest item on one multiprocessor, and the vendor's as
/// long as its number of calls.
bool is_few_and_tall(const backend::Operand& a, const Call& call) {
  const double rows = static_cast<double>(a.largest().rows) * (is_complex(call.type) ? 1.5 : 1);
  return a.table != nullptr && rows > 2000 + 80 * static_cast<double>(call.count);
}

constexpr Sides q_crossovers{200, 330, 135, 135};

bool loses_to_vendor(const ops::Geqrf& op, const Call& call) {
  const Shape shape = op.a.largest();
  if (op.a.table != nullptr || shape.rows < gpu::least_tall_rows)
    return is_few_and_tall(op.a, call) || is_large(shape.cols, {205, 460, 135, 135}, call);
  return shape.cols > 8 * wide_cols ||
         (is_barely_tall(op.a, 15000) && shape.cols > 8 && shape.cols <= 18);
}

bool loses_to_vendor(const ops::Orgqr& op, const Call& call) {
  if (op.a.table != nullptr || is_complex(call.type))
    return is_few_and_tall(op.a, call) || is_large(op.a.largest().cols, q_crossovers, call);
  return (op.a.rows >= gpu::least_tall_rows && op.a.cols > wide_cols) ||
         is_barely_tall(op.a, op.a.cols > 64    ? 40000
                              : op.a.cols <= 16 ? 3000
                                                : 0);
}

bool loses_to_vendor(const ops::Ormqr& op, const Call& call) {
  return is_few_and_tall(op.factor, call) ||
         is_barely_tall(op.factor, op.factor.cols > 64 || is_single(call.type) ? 40000 : 20000);
}

bool loses_to_vendor(const ops::Syevd& /*op*/, const Call& call) {
  return call.count == 1 && is_large(call.extent, {290, 290, 210, 210}, call);
}

bool loses_to_vendor(const ops::Eig& /*op*/, const Call& call) {
  // Our time grows with the square of the largest side, and the vendor's with the sum of the sides.
  return call.extent > 170 + 55 * (call.count - 1);
}
bool loses_to_vendor(const ops::Geev& op, const Call& call) {
  return loses_to_vendor(ops::Eig{op}, call);
}

bool loses_to_vendor(const auto& /*op*/, const Call& /*call*/) { return false; }

/// On a GPU that has not been measured, we keep the leads that come from the method: one launch for
/// a whole factorization or a whole batch. Those that come from tuning go to the vendor.
bool loses_elsewhere(const gpu::Work& work, const gpu::Properties& gpu) {
  if (gpu::is_serial(work)) {
    // With few FP64 units, one multiprocessor's arithmetic soon outlasts the vendor's launches.
    const gpu::Slowdown slowdown = gpu::slowdown_of(gpu);
    return gpu::extra_block_seconds(work, slowdown) > gpu::vendor_seconds(work, slowdown);
  }
  // The vendor's tiles would be mostly padding.
  constexpr Index tiny_side = 16;
  const bool has_tiny_items = work.items > 1 && work.width <= tiny_side &&
                              std::max(work.lead.rows, work.lead.cols) <= tiny_side;
  return gpu::is_one_vendor_call(work) && !has_tiny_items;
}

}  // namespace

bool vendor_is_faster(const Call& call, const gpu::Work& work, const gpu::Properties& gpu) {
  if (!gpu.measured && loses_elsewhere(work, gpu)) return true;
  bool faster = false;
  ops::with_operation(ops::Every{}, call.operation, [&]<class Op>(Type<Op>) {
    faster = loses_to_vendor(ops::decode<Op>(call), call);
  });
  return faster;
}

}  // namespace plinalg::kernels
