#include "terms_plan.hpp"

#include <cuda_device/cost.hpp>

#include "divide/divide_plan.hpp"
#include "general/general_plan.hpp"
#include "products/product_plan.hpp"
#include "solvers/solver_plan.hpp"

namespace plinalg::kernels {

Terms product_terms(Shape c, Index depth) {
  return {.runs_at_bounds = products::suits_bounded_plan({c.rows, c.cols, depth})};
}

Terms solver_terms(DType type, const gpu::Properties& gpu) {
  return {.max_extent = solvers::largest_extent(type, gpu.shared_bytes)};
}

Terms batch_solver_terms(const backend::Operand& a, DType type, const gpu::Properties& gpu) {
  return a.table != nullptr ? Terms{.max_extent = solvers::most_side} : solver_terms(type, gpu);
}

Terms qr_terms(const backend::Operand& a, bool is_tiny, bool is_tall) {
  if (is_tiny) return {};
  // An item has one multiprocessor. In a batch that is enough for any height.
  constexpr Index most_alone = 512;
  constexpr Index most_in_batch = 1024;
  constexpr Index most_rows = Index{1} << 30U;
  const Index most = a.table == nullptr                 ? most_alone
                     : a.largest().cols > most_in_batch ? most_in_batch
                                                        : most_rows;
  return {.max_extent = is_tall ? 0 : most, .any_layout = false};
}

Terms spectral_terms(DType type, const gpu::Properties& gpu) {
  return {.max_extent = divide::largest_side(type, gpu.shared_bytes)};
}

Terms terms(const ops::Geev& /*op*/, DType /*type*/, const gpu::Properties& /*gpu*/) {
  return {.max_extent = general::eig_sides.back()};
}

Terms terms(const ops::Expm& /*op*/, DType /*type*/, const gpu::Properties& /*gpu*/) {
  return {.max_extent = general::most_expm_side};
}

Terms terms(const ops::Solve& op, DType type, const gpu::Properties& gpu) {
  Terms stated = solver_terms(type, gpu);
  // An item has one thread, group or block for all of its columns.
  if (!op.only_undecided && op.b.largest().cols > std::max<Index>(32, op.a.largest().rows)) {
    stated.refusal = "B has too many columns";
  }
  return stated;
}

Terms terms(const ops::SolveCholesky& op, DType type, const gpu::Properties& gpu) {
  Terms stated = batch_solver_terms(op.factor, type, gpu);
  // An item's B is copied and checked by one warp at most.
  if (ops::volume(op.b.largest().rows, op.b.largest().cols) > 4096)
    stated.refusal = "B has too many elements";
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
