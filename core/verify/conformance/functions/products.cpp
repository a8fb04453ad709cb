// BLAS's products and triangular solves.
#include <plinalg/blas.hpp>

#include "conformance/function.hpp"

namespace plinalg::conformance {
namespace {

/// A product of depth k rounds each term k times, and twice more for alpha and beta.
Index roundings(const Problem& p, Index depth) {
  return p.trial.content == Content::integers ? 0 : depth + 2;
}

Sum product_on_side(Side side, Number alpha, const Dense& a, const Dense& b) {
  return side == Side::left ? product(alpha, a, b) : product(alpha, b, a);
}

/// The shape of what an m x m matrix multiplies from the trial's side.
Shape beside(const Problem& p) {
  return p.trial.side() == Side::left ? Shape{p.m, p.n} : Shape{p.n, p.m};
}

void pose_gemm(Problem& p) {
  const Number alpha = p.alpha();
  const Dense& a = p.input("A", p.scaled_by(alpha, p.m, p.k));
  p.end_of_shared();
  const Dense& b = p.input("B", p.scaled_by(alpha, p.k, p.n));
  const Number beta = p.beta();
  const Dense& c = p.updated("C", p.scaled_by(beta, p.m, p.n));
  p.expect("C", product(alpha, a, b) + term(beta, c), roundings(p, p.k));
}

/// Adds x, beta and y = alpha A x + beta y.
void pose_times_vector(Problem& p, Number alpha, const Dense& a) {
  p.end_of_shared();
  const Dense x = p.vector("x", Role::input, p.scaled_by(alpha, a.cols(), 1));
  const Number beta = p.beta();
  const Dense y = p.vector("y", Role::updated, p.scaled_by(beta, a.rows(), 1));
  p.expect("y", product(alpha, a, x) + term(beta, y), roundings(p, a.cols()));
}

void pose_gemv(Problem& p) {
  const Number alpha = p.alpha();
  pose_times_vector(p, alpha, p.input("A", p.scaled_by(alpha, p.m, p.k)));
}

void pose_ger(Problem& p) {
  const Number alpha = p.alpha();
  const Dense x = p.vector("x", Role::input, p.scaled_by(alpha, p.m, 1));
  p.end_of_shared();
  const Dense y = p.vector("y", Role::input, p.scaled_by(alpha, p.n, 1));
  const Dense& a = p.updated("A", p.uniform(p.m, p.n));
  p.expect("A", product(alpha, x, transpose(y)) + term(1, a), roundings(p, 1));
}

/// Adds one triangle of A, and gives the whole.
Dense add_symmetric(Problem& p, Number alpha, bool hermitian) {
  const Dense a = p.scaled_by(alpha, p.m, p.m);
  const Triangle triangle = p.trial.triangle();
  const Dense& stored =
      p.input("A", hermitian ? p.stored_half(a) : p.with_garbage(a, part_of(triangle)));
  return mirrored(stored, triangle, hermitian);
}

template <bool Hermitian>
void pose_symv(Problem& p) {
  const Number alpha = p.alpha();
  pose_times_vector(p, alpha, add_symmetric(p, alpha, Hermitian));
}

template <bool Hermitian>
void pose_symm(Problem& p) {
  const Number alpha = p.alpha();
  const Dense a = add_symmetric(p, alpha, Hermitian);
  p.end_of_shared();
  const auto [rows, cols] = beside(p);
  const Dense& b = p.input("B", p.scaled_by(alpha, rows, cols));
  const Number beta = p.beta();
  const Dense& c = p.updated("C", p.scaled_by(beta, rows, cols));
  p.expect("C", product_on_side(p.trial.side(), alpha, a, b) + term(beta, c), roundings(p, p.m));
}

/// Adds beta and one triangle of C = update + beta C.
void pose_rank_update(Problem& p, Sum update, Index depth, bool hermitian) {
  const Number beta = p.beta(hermitian ? p.real_type() : p.type);
  const Triangle triangle = p.trial.triangle();
  const Dense& c = p.updated("C", p.with_garbage(p.scaled_by(beta, p.m, p.m), part_of(triangle)));
  p.expect_in_triangle("C", std::move(update) + term(beta, mirrored(c, triangle, hermitian)),
                       roundings(p, depth));
}

void check_real_diagonal(const Problem& p) {
  const Dense entries = diagonal(p.found("C"));
  require(entries == conjugate(entries), "C's diagonal is not real");
}

template <bool Hermitian>
void pose_syrk(Problem& p) {
  const Number alpha = p.alpha(Hermitian ? p.real_type() : p.type);
  const Dense& a = p.input("A", p.scaled_by(alpha, p.m, p.k));
  p.end_of_shared();
  pose_rank_update(p, product(alpha, a, Hermitian ? adjoint(a) : transpose(a)), p.k, Hermitian);
}

template <bool Hermitian>
void pose_syr2k(Problem& p) {
  const Number alpha = p.alpha();
  const Dense& a = p.input("A", p.scaled_by(alpha, p.m, p.k));
  p.end_of_shared();
  const Dense& b = p.input("B", p.scaled_by(alpha, p.m, p.k));
  const auto mirror = Hermitian ? adjoint : transpose;
  const Sum half = product(alpha, a, mirror(b));
  pose_rank_update(p, half + Sum{mirror(half.value), transpose(half.weight)}, 2 * p.k, Hermitian);
}

void add_triangular(Problem& p, const Dense& a) {
  const Dense stored = p.with_garbage(a, part_of(p.trial.triangle()));
  p.input("A", p.trial.diagonal() == Diagonal::unit ? with_diagonal(stored, scalar(not_a_number))
                                                    : stored);
  p.end_of_shared();
}

Dense triangular_factor(const Problem& p) {
  return triangle_of(p.given("A"), p.trial.triangle(), p.trial.diagonal());
}

/// A unit diagonal leaves no room for scaling.
Dense solvable(Problem& p) {
  return (p.trial.diagonal() == Diagonal::unit ? 1 / p.scale() : 1) * p.triangular(p.m);
}

void pose_trmm(Problem& p) {
  const Number alpha = p.alpha();
  add_triangular(p, p.scaled_by(alpha, p.m, p.m));
  const Dense& b = p.updated("B", p.scaled_by(alpha, beside(p).rows, beside(p).cols));
  p.expect("B", product_on_side(p.trial.side(), alpha, triangular_factor(p), b), roundings(p, p.m));
}

void pose_trsm(Problem& p) {
  const Number alpha = p.alpha();
  add_triangular(p, alpha == 0.0 ? p.scaled_by(alpha, p.m, p.m) : solvable(p));
  p.updated("B", p.scaled_by(alpha, beside(p).rows, beside(p).cols));
}

void check_trsm(const Problem& p) {
  const Number alpha = p.given("alpha")(0, 0);
  if (alpha == 0.0) return require_near("B", p.found("B"), term(0, p.given("B")), 0);
  const Apply view = p.trial.side() == Side::left ? Apply::plain : Apply::transpose;
  require_solution(p, applied(view, triangular_factor(p)), applied(view, p.found("B")),
                   alpha * applied(view, p.given("B")));
}

void pose_trsv(Problem& p) {
  add_triangular(p, solvable(p));
  p.vector("x", Role::updated, p.uniform(p.m, 1));
}

void check_trsv(const Problem& p) {
  require_solution(p, triangular_factor(p), as_column(p.found("x")), as_column(p.given("x")));
}

void pose_matmul(Problem& p) {
  const Dense& a = p.input("A", p.uniform(p.m, p.k));
  p.end_of_shared();
  const Dense& b = p.input("B", p.uniform(p.k, p.n));
  p.returns("C", p.m, p.n);
  p.expect("C", product(1, a, b), roundings(p, p.k));
}

constexpr unsigned blas = has_scalars | shares;

constexpr Function functions[] = {
    {"gemm",
     Family::product,
     blas | bucketed | numerous,
     pose_gemm,
     typed([](auto c) { gemm(c.context, c[0], c[1], c[2], c[3], c[4]); }),
     nullptr,
     {backend::ops::Gemm::id, roundings_per_column}},
    {"gemv", Family::product, blas | bucketed, pose_gemv,
     typed([](auto c) { gemv(c.context, c[0], c[1], c[2], c[3], c[4]); })},
    {"ger", Family::product, blas, pose_ger,
     typed([](auto c) { ger(c.context, c[0], c[1], c[2], c[3]); })},
    {"symv", Family::product, blas, pose_symv<false>,
     typed([](auto c) { symv(c.context, c.trial.triangle(), c[0], c[1], c[2], c[3], c[4]); })},
    {"hemv", Family::product, blas, pose_symv<true>,
     typed([](auto c) { hemv(c.context, c.trial.triangle(), c[0], c[1], c[2], c[3], c[4]); })},
    {"symm",
     Family::product,
     blas,
     pose_symm<false>,
     typed([](auto c) {
       symm(c.context, c.trial.side(), c.trial.triangle(), c[0], c[1], c[2], c[3], c[4]);
     }),
     nullptr,
     {backend::ops::Symm::id, roundings_per_column}},
    {"hemm", Family::product, blas, pose_symm<true>, typed([](auto c) {
       hemm(c.context, c.trial.side(), c.trial.triangle(), c[0], c[1], c[2], c[3], c[4]);
     })},
    {"syrk",
     Family::product,
     blas | bucketed,
     pose_syrk<false>,
     typed([](auto c) { syrk(c.context, c.trial.triangle(), c[0], c[1], c[2], c[3]); }),
     nullptr,
     {backend::ops::Syrk::id, roundings_per_column}},
    {"herk", Family::product, blas | bucketed, pose_syrk<true>,
     typed([](auto c) { herk(c.context, c.trial.triangle(), c.real(0), c[1], c.real(2), c[3]); }),
     check_real_diagonal},
    {"syr2k",
     Family::product,
     blas,
     pose_syr2k<false>,
     typed([](auto c) { syr2k(c.context, c.trial.triangle(), c[0], c[1], c[2], c[3], c[4]); }),
     nullptr,
     {backend::ops::Syr2k::id, roundings_per_column<2>}},
    {"her2k", Family::product, blas, pose_syr2k<true>,
     typed([](auto c) { her2k(c.context, c.trial.triangle(), c[0], c[1], c[2], c.real(3), c[4]); }),
     check_real_diagonal},
    {"trmm",
     Family::product,
     blas,
     pose_trmm,
     typed([](auto c) {
       trmm(c.context, c.trial.side(), c.trial.triangle(), c[0], c[1], c[2], c.trial.diagonal());
     }),
     nullptr,
     {backend::ops::Trmm::id, roundings_per_column}},
    {"trsm", Family::solver, blas | bucketed | scaled | numerous, pose_trsm, typed([](auto c) {
       trsm(c.context, c.trial.side(), c.trial.triangle(), c[0], c[1], c[2], c.trial.diagonal());
     }),
     check_trsm},
    {"trsv", Family::solver, shares | scaled, pose_trsv,
     typed([](auto c) { trsv(c.context, c.trial.triangle(), c[0], c[1], c.trial.diagonal()); }),
     check_trsv},
    {"matmul", Family::driver, shares | returns_values, pose_matmul,
     [](Invocation& c) { c.give(detail::matmul(c.context, c[0], c[1])); }},
};

}  // namespace

std::span<const Function> product_functions() { return functions; }

}  // namespace plinalg::conformance
