// Eigenvalue and singular value drivers.
#include <cmath>
#include <numeric>
#include <plinalg/lapack.hpp>

#include "drivers/pencil.hpp"
#include "drivers/solve.hpp"

namespace plinalg::detail {
namespace {

/// That of `ops::Eig`.
std::vector<Index> eigenvalue_order(const Numbers& values, double epsilon) {
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  double largest = 0;
  for (const std::complex<double> value : values) {
    if (std::isnan(value.real()) || std::isnan(value.imag())) return order;
    largest = std::max(largest, std::abs(value));
  }
  std::stable_sort(order.begin(), order.end(),
                   [&](Index i, Index j) { return values[i].real() < values[j].real(); });
  const double noise = ops::Eig::noise(std::ssize(values), epsilon, largest);
  for (auto first = order.begin(); first != order.end();) {
    const auto last = std::find_if(first + 1, order.end(), [&](Index i) {
      return values[i].real() - values[*first].real() > noise;
    });
    std::stable_sort(first, last,
                     [&](Index i, Index j) { return values[i].imag() < values[j].imag(); });
    first = last;
  }
  return order;
}

/// LAPACK starts such an SVD with a QR by itself. On a GPU the QR may be another backend's.
bool repays_qr(const Operand& a, SvdVectors vectors) {
  const Shape most = a.largest();
  const bool is_batch = a.table != nullptr;
  const Index least_rows = is_batch ? 256 : 2048;
  const Index least_aspect = is_batch ? 4 : 16;
  // Sizes that can change would have to be read.
  return a.location == Location::device && vectors != SvdVectors::full && most.cols > 0 &&
         most.rows >= std::max(least_rows, least_aspect * most.cols) &&
         (a.can_change() ? !rules::tall(a, {}) : all_items(rules::tall, a));
}

/// A = Q R and R = U S V^H, so A's left vectors are Q U.
Decomposition decompose_tall(const Driver& work, const Operand& a, SvdVectors vectors) {
  const Array tau = work.make(a.type, shapes::diagonal, a);
  const Array status = work.scalars(DType::i32, a);
  work.run(ops::Geqrf{a, tau, status});
  const Array r = work.triangle_of(a, ops::Part::upper, shapes::thin_right);
  work.run(ops::Poison{status, r});
  Decomposition result = decompose(work, r, vectors);
  if (vectors == SvdVectors::none) return result;
  const Array left = work.make(a.type, same_shape, a);
  work.run(ops::Orgqr{a, tau});
  work.run(ops::Gemm{number_like(a, 1), a, result.left, number_like(a, 0), left});
  result.left = left;
  return result;
}

Decomposition decompose_wide(const Driver& work, const Operand& a, SvdVectors vectors) {
  Decomposition result = decompose_tall(work, work.copy_of(a.h()), vectors);
  if (vectors == SvdVectors::none) return result;
  const Array left = work.copy_of(result.right.operand.h());
  result.right = work.copy_of(result.left.operand.h());
  result.left = left;
  return result;
}

/// The values and vectors of A's SVD, not yet written.
Decomposition make_svd_outputs(const Driver& work, const Operand& a, SvdVectors vectors) {
  Decomposition result;
  result.values = work.make(real_of(a.type), shapes::diagonal, a);
  if (vectors != SvdVectors::none) {
    const bool thin = vectors == SvdVectors::thin;
    result.left = work.make(a.type, thin ? shapes::thin_left : shapes::square_left, a);
    result.right = work.make(a.type, thin ? shapes::thin_right : shapes::square_right, a);
  }
  return result;
}

Decomposition fused_svd(const Driver& work, const Operand& a, SvdVectors vectors) {
  Decomposition result = make_svd_outputs(work, a, vectors);
  work.run(ops::Svd{
      {a, result.values, result.left, result.right, result.status.prepare(work.context(), a)}});
  return result;
}

Decomposition fused_eigh(const Driver& work, const Operand& a, Vectors vectors,
                         std::optional<Triangle> named) {
  Decomposition result;
  result.values = work.make(real_of(a.type), shapes::diagonal, a);
  if (vectors == Vectors::compute) result.right = work.make(a.type, same_shape, a);
  work.run(ops::Eigh{a, result.values, result.right, result.status.prepare(work.context(), a),
                     named.value_or(Triangle::lower), !named});
  work.settle(result.status, result.values);
  return result;
}

}  // namespace

void geev(Context& context, const ops::Geev& op) {
  const Driver work(context, "geev", op.a.location, Lifetime::temporary);
  Request unordered(op, {"geev"});
  unordered.is_awaited = true;
  if (work.fuses(ops::Eig{{op.a}}) && !context.engine().prefers_cpu(unordered))
    return work.run(ops::Eig{op});
  context.engine().arrays().memory().refuse_while_recording("geev");
  submit(context, unordered);
  std::vector<std::vector<Index>> orders;
  for (const Numbers& values : work.read_items(op.values)) {
    orders.push_back(eigenvalue_order(values, epsilon_of(op.a.type)));
  }
  work.permute_rows(op.values, orders, op.values);
  if (op.vectors.present()) work.permute_rows(op.vectors.t(), orders, op.values);
}

// With B = L L^H, the problem is the ordinary one for inv(L) A inv(L)^H.
void sygvd(Context& context, ops::Syevd problem, const Operand& b) {
  const Operand a = problem.a;
  const Operand status = problem.status;
  const Driver work(context, "sygvd", a.location, Lifetime::temporary);
  work.expect(rules::square_pair, a, b);
  work.expect_both_or_neither_batched(a, b);
  work.expect(ops::require_diagonal_length, a, problem.values, "the values");
  // No one step has A, B and the values together, so they are checked for overlap in pairs.
  preflight(context, Request(problem, {"sygvd"}));
  preflight(context, Request(ops::Syevd{b, problem.values, status}, {"sygvd", {"B"}}));
  const Operand one = number_like(a, 1);
  preflight(context, Request(ops::Trsm{{one, a, b}}, {"sygvd"}));
  work.run(ops::Potrf{b, status, problem.triangle});

  work.run(ops::Copy{work.hermitian_of(a, problem.triangle), a});

  // First, so that the checked mode blames the status, not the solves with a failed factor.
  work.run(ops::Poison{status, a});
  const Operand l = problem.triangle == Triangle::lower ? b : b.h();
  work.run(ops::Trsm{{one, l, a, Side::left, Triangle::lower}});
  work.run(ops::Trsm{{one, l.h(), a, Side::right, Triangle::upper}});
  // A failure of the factorization must not be overwritten by the NaN that it causes here.
  const Array eigen_status = work.scalars(DType::i32, a);
  problem.status = eigen_status;
  work.run(problem);
  work.run(ops::CheckFinite{problem.values, status, true});
  if (problem.vectors == Vectors::compute) {
    work.run(ops::Trsm{{one, l.h(), a, Side::left, Triangle::upper}});
  }
}

Decomposition eigh(Context& context, const Operand& given_a, const Operand& given_b,
                   Vectors vectors, std::optional<Triangle> named) {
  const char* name = vectors == Vectors::none ? "eigvalsh" : "eigh";
  const ops::Syevd probe{.a = given_a, .values = given_b, .vectors = vectors};
  return drive(context, name, probe, [&](const Driver& work) {
    const bool is_generalized = given_b.present();
    work.expect(is_generalized ? rules::square_pair : rules::square, given_a, given_b);
    if (!is_generalized && work.fuses(ops::Eigh{given_a}))
      return fused_eigh(work, given_a, vectors, named);
    const Array a = named ? Array{.operand = given_a} : work.placed(given_a);
    const Array b = named || !is_generalized ? Array{.operand = given_b} : work.placed(given_b);
    Decomposition result;
    result.right = work.copy_of(a, b);
    result.values = work.make(real_of(given_a.type), shapes::diagonal, result.right);
    const Operand& codes =
        result.status.prepare(context, result.right, Failure::not_positive_definite);
    const ops::Syevd problem{result.right, result.values, codes, named.value_or(Triangle::lower),
                             vectors};
    if (is_generalized) {
      Array factor = work.copy_of(b, a);
      sygvd(context, problem, factor);
      if (named == Triangle::upper) factor = work.copy_of(factor.operand.h());
      const Solver solver(work, b, factor, codes);
      work.inherit_status(result.status, result.values,
                          solver.verdicts(work, NearSingular::fail).operand(),
                          solver.pivot_failure());
      const Pencil pencil(work, a, b, problem.triangle, result.right);
      // Only the vectors can tell. A batch that has them checks them sooner than it waits.
      const bool checks_all = vectors == Vectors::compute &&
                              result.values.operand.table != nullptr &&
                              work.location() == Location::device;
      if (checks_all || pencil.may_lose_digits(result.values)) {
        if (vectors == Vectors::none) return eigh(context, a, b, Vectors::compute, named);
        pencil.fail_inaccurate(result);
      }
      if (!named) work.fail_unless_hermitian(result.status, b, true);
    } else {
      work.run(problem);
    }
    if (!named) work.fail_unless_hermitian(result.status, a, false);
    work.fail_unless_finite(result.status, result.values, {result.right});
    work.settle(result.status, result.values);
    return result;
  });
}

Decomposition eig(Context& context, const Operand& a, Vectors vectors) {
  const char* name = vectors == Vectors::none ? "eigvals" : "eig";
  return drive(context, name, ops::Geev{a}, [&](const Driver& work) {
    work.expect(rules::square, a);
    Decomposition result;
    const Array destroyed = work.copy_of(a);
    result.values = work.make(complex_of(a.type), shapes::diagonal, destroyed);
    if (vectors == Vectors::compute)
      result.right = work.make(complex_of(a.type), same_shape, destroyed);
    geev(context,
         {destroyed, result.values, result.right, result.status.prepare(context, destroyed)});
    work.fail_unless_finite(result.status, result.values, {result.right});
    work.settle(result.status, result.values);
    return result;
  });
}

Decomposition decompose(const Driver& work, const Operand& destroyed, SvdVectors vectors) {
  if (repays_qr(destroyed, vectors)) return decompose_tall(work, destroyed, vectors);
  if (repays_qr(destroyed.t(), vectors)) return decompose_wide(work, destroyed, vectors);
  Decomposition result = make_svd_outputs(work, destroyed, vectors);
  work.run(ops::Gesvd{destroyed, result.values, result.left, result.right,
                      result.status.prepare(work.context(), destroyed)});
  work.fail_unless_finite(result.status, result.values, {result.left, result.right});
  return result;
}

Decomposition svd(Context& context, const Operand& a, SvdVectors vectors) {
  const char* name = vectors == SvdVectors::none ? "svdvals" : "svd";
  return drive(context, name, ops::Gesvd{a}, [&](const Driver& work) {
    Decomposition result = work.fuses(ops::Svd{{a}}) ? fused_svd(work, a, vectors)
                                                     : decompose(work, work.copy_of(a), vectors);
    work.settle(result.status, result.values);
    return result;
  });
}

}  // namespace plinalg::detail
