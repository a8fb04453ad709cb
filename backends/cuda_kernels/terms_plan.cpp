#include "terms_plan.hpp"

#include <cuda_device/cost.hpp>

#include "orthogonal/qr_plan.hpp"
#include "orthogonal/spectral_plan.hpp"
#include "products/product_plan.hpp"
#include "solvers/solver_plan.hpp"

namespace plinalg::kernels {

Terms product_terms(Shape c, Index depth) {
  return {.runs_at_bounds = products::suits_bounded_plan({c.rows, c.cols, depth})};
}

Terms solver_terms(DType type, const gpu::Properties& gpu) {
  return {.max_extent = solvers::largest_extent(type, gpu.shared_bytes)};
}

Terms qr_terms(bool is_tiny, bool is_tall, DType type, const gpu::Properties& gpu) {
  if (is_tiny) return {};
  return {.covers_type = !is_complex(type),
          .max_extent = is_tall ? 0 : orthogonal::most_strip_rows(size_of(type), gpu.shared_bytes),
          .any_layout = false};
}

Terms spectral_terms(bool is_tiny, DType type, const gpu::Properties& gpu) {
  if (is_tiny) return {};
  return {.covers_type = !is_complex(type),
          .max_extent = orthogonal::largest_side(size_of(type), gpu.shared_bytes)};
}

Terms terms(const ops::Solve& op, DType type, const gpu::Properties& gpu) {
  Terms stated = solver_terms(type, gpu);
  // An item has one thread, group or block for all of its columns.
  if (!op.only_undecided && op.b.largest().cols > std::max<Index>(32, op.a.largest().rows)) {
    stated.refusal = "B has too many columns";
  }
  return stated;
}

Terms terms(const ops::JudgeQr& op, DType /*type*/, const gpu::Properties& /*gpu*/) {
  const bool fits = op.factor.largest().cols <= solvers::most_rows;
  return {.refusal = fits ? nullptr : "it has too many columns"};
}

Terms terms(const ops::Lstsq& op, DType /*type*/, const gpu::Properties& /*gpu*/) {
  // An item that lacks full rank has one block for its QR and SVD.
  constexpr Index most_cols = 128;
  constexpr double most_elements = 1U << 17U;
  const Shape a = op.a.largest();
  const bool fits =
      a.cols <= most_cols &&
      ops::volume(std::max(a.rows, a.cols), a.cols + op.b.largest().cols) <= most_elements;
  return {.refusal = fits ? nullptr : "its items are too large"};
}

namespace tall {
namespace {

bool is_tall(const backend::Operand& a, Index cols) {
  constexpr Index least_aspect = 8;
  return a.table == nullptr && !is_complex(a.type) && cols > 0 &&
         a.rows >= std::max(gpu::least_tall_rows, least_aspect * cols);
}

}  // namespace

bool suits(const ops::Geqrf& op) {
  return !op.graded && op.tau.table == nullptr && is_tall(op.a, op.a.cols);
}
bool suits(const ops::Orgqr& op) {
  return op.tau.table == nullptr && op.tau.rows > 0 && is_tall(op.a, op.a.cols);
}
bool suits(const ops::Ormqr& op) {
  return op.tau.table == nullptr && op.c.table == nullptr && is_tall(op.factor, op.factor.cols);
}

}  // namespace tall
}  // namespace plinalg::kernels
