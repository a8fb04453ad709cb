// Eigenvalues and singular values. Values are compared with those that the matrix was made from;
// vectors, which are not unique, are judged by their residuals.
#include <cmath>
#include <plinalg/lapack.hpp>

#include "conformance/functions/factored.hpp"

namespace plinalg::conformance {
namespace {

/// By Weyl's theorem no value moves further than the backward error, or `amplified` times that.
void require_values(const Problem& p, const Dense& values, Index n, double amplified = 1) {
  const Dense& truth = p.spectrum.values;
  require_near("values", values, {truth, Dense(truth.rows(), 1, norm(truth, NormKind::max))},
               spectral_threshold * static_cast<double>(n) * p.eps() * amplified);
}

bool real_less(Number a, Number b) { return a.real() < b.real(); }

Dense hermitian_input(Problem& p, const Dense& a) {
  return p.with_non_finite(p.stored_half(a), part_of(p.trial.triangle()));
}

/// False for a failed item, whose values and vectors must be NaN. `vectors` may be null.
bool succeeded(const Problem& p, const char* vectors) {
  if (!p.failed()) return true;
  require_nan(p, "values");
  if (vectors != nullptr) require_nan(p, vectors);
  return false;
}

const char* if_computed(const Problem& p, const char* vectors) {
  return p.trial.vectors() == Vectors::compute ? vectors : nullptr;
}

void require_ascending(const Problem& p) {
  const auto values = elements(p.found("values"));
  require(std::is_sorted(values.begin(), values.end(), real_less), "the values do not ascend");
}

void require_eigh(const Problem& p, const char* vectors) {
  if (!succeeded(p, vectors)) return;
  require_values(p, p.found("values"), p.m);
  require_ascending(p);
  if (vectors == nullptr) return;
  const Dense a = whole(p, "A");
  const Dense& z = p.found(vectors);
  require_factors(p, "A - Z D Z^H", a, with_scaled_columns(z, p.found("values")), adjoint(z), p.m,
                  spectral_threshold);
  require_orthonormal(p, "I - Z^H Z", z, spectral_threshold);
}

void pose_syevd(Problem& p) {
  p.updated("A", hermitian_input(p, p.hermitian()));
  p.output("values", p.m, 1, p.real_type());
}

void check_syevd(const Problem& p) {
  if (p.trial.vectors() == Vectors::none) require_other_triangle_kept(p, "A");
  require_eigh(p, if_computed(p, "A"));
}

void add_returned_pairs(Problem& p) {
  p.returns("values", p.m, 1);
  if (p.trial.vectors() == Vectors::compute) p.returns("Z", p.m, p.m);
}

void give_pairs(Invocation& c, const detail::Decomposition& result) {
  c.give(result.values);
  if (c.trial.vectors() == Vectors::compute) c.give(result.right);
  c.reported = result.status.read();
}

void pose_eigh(Problem& p) {
  p.input("A", hermitian_input(p, p.hermitian()));
  add_returned_pairs(p);
}

/// With B = L L^H, the pencil (L C L^H, B) has the eigenvalues of C.
std::pair<Dense, Dense> pencil(Problem& p) {
  const Dense l = triangle_of(1 / p.scale() * p.triangular(p.m), Triangle::lower);
  const Dense a = l * p.hermitian() * adjoint(l);
  Dense b = l * adjoint(l);
  if (p.flaw == Flaw::singular) {
    if (const auto column = p.fail_at_column(Failure::not_positive_definite, p.m)) {
      b(*column, *column) = -1;
    }
  }
  if (p.random.one_in(2)) return {hermitian_input(p, a), p.stored_half(b)};
  return {p.stored_half(a), hermitian_input(p, b)};
}

void require_generalized(const Problem& p, const char* vectors) {
  if (!succeeded(p, vectors)) return;
  const Dense a = whole(p, "A");
  const Dense b = whole(p, "B");
  const double condition = Elimination(b).condition;
  require_values(p, p.found("values"), p.m, condition);
  require_ascending(p);
  if (vectors == nullptr) return;
  const Dense& z = p.found(vectors);
  require_small(p, "A Z - B Z D", a * z - with_scaled_columns(b * z, p.found("values")),
                norm(a) * norm(z), p.m, spectral_threshold);
  require_small(p, "I - Z^H B Z", identity(p.m, p.m) - adjoint(z) * b * z, condition, p.m,
                spectral_threshold);
}

void pose_sygvd(Problem& p) {
  const auto [a, b] = pencil(p);
  p.updated("A", a);
  p.updated("B", b);
  p.output("values", p.m, 1, p.real_type());
}

void pose_generalized_eigh(Problem& p) {
  const auto [a, b] = pencil(p);
  p.input("A", a);
  p.input("B", b);
  add_returned_pairs(p);
}

detail::SvdVectors svd_vectors(const Trial& trial) {
  constexpr detail::SvdVectors in_turn[] = {detail::SvdVectors::thin, detail::SvdVectors::full,
                                            detail::SvdVectors::none};
  return in_turn[trial.variant % 3];
}

void pose_svd(Problem& p, Role role, AddOutput add) {
  const Dense a = p.with_non_finite(p.with_singular_values(p.m, p.k));
  role == Role::input ? p.input("A", a) : p.updated("A", a);
  const Index k = std::min(p.m, p.k);
  (p.*add)("values", k, 1, p.real_type());
  if (svd_vectors(p.trial) == detail::SvdVectors::none) return;
  const bool thin = svd_vectors(p.trial) == detail::SvdVectors::thin;
  (p.*add)("U", p.m, thin ? k : p.m, {});
  (p.*add)("Vh", thin ? k : p.k, p.k, {});
}

void call_svd(Invocation& c) {
  const detail::Decomposition result = detail::svd(c.context, c[0], svd_vectors(c.trial));
  c.give(result.values);
  if (svd_vectors(c.trial) != detail::SvdVectors::none) {
    c.give(result.left);
    c.give(result.right);
  }
  c.reported = result.status.read();
}

void check_svd(const Problem& p) {
  const bool vectors = svd_vectors(p.trial) != detail::SvdVectors::none;
  if (p.failed() && vectors) require_nan(p, "Vh");
  if (!succeeded(p, vectors ? "U" : nullptr)) return;
  const Dense& values = p.found("values");
  require_values(p, values, std::max(p.m, p.k));
  const auto all = elements(values);
  require(std::is_sorted(all.rbegin(), all.rend(), real_less), "the values do not descend");
  require(all.empty() || all.back().real() >= 0, "a value is negative");
  if (!vectors) return;
  const Dense& a = p.given("A");
  const Dense& u = p.found("U");
  const Dense& vh = p.found("Vh");
  require_factors(p, "A - U S Vh", a, with_scaled_columns(resized(u, p.m, values.rows()), values),
                  resized(vh, values.rows(), p.k), std::max(p.m, p.k), spectral_threshold);
  require_orthonormal(p, "I - U^H U", u, spectral_threshold);
  require_orthonormal(p, "I - Vh Vh^H", adjoint(vh), spectral_threshold);
}

/// The cutoff lies clear of every value that a problem is made from.
Truncation truncation_of(const Trial& trial) {
  return {.max_rank = trial.flag() ? std::optional<Index>(3) : std::nullopt, .cutoff = 0.35};
}

void pose_truncated_svd(Problem& p) {
  p.input("A", p.with_non_finite(p.with_singular_values(p.m, p.k)));
  const Truncation truncation = truncation_of(p.trial);
  const double least = truncation.cutoff * norm(p.spectrum.values, NormKind::max);
  const Index above = std::ranges::count_if(elements(p.spectrum.values),
                                            [&](Number value) { return value.real() > least; });
  const Index rank = p.failed() ? 0 : std::min(above, truncation.max_rank.value_or(above));
  p.returns("values", rank, 1);
  p.returns("U", p.m, rank);
  p.returns("Vh", rank, p.k);
  p.returns("rank", 1, 1);
  p.expect_exactly("rank", scalar(static_cast<double>(rank)));
  p.returns("the discarded weight", 1, 1);
}

void call_truncated_svd(Invocation& c) {
  const auto [kept, discarded] = detail::truncated_svd(c.context, c[0], truncation_of(c.trial));
  for (const detail::Array* part : {&kept.values, &kept.left, &kept.right}) c.give(*part);
  c.give(kept.ranks);
  c.give_each(discarded);
  c.reported = kept.status.read();
}

void check_truncated_svd(const Problem& p) {
  if (p.failed()) return require_nan(p, "the discarded weight");
  const Dense& a = p.given("A");
  const Dense& u = p.found("U");
  const Dense& values = p.found("values");
  const Dense v = adjoint(p.found("Vh"));
  const Index n = std::max(p.m, p.k);
  const Dense& truth = p.spectrum.values;
  const Dense leading = resized(truth, values.rows(), 1);
  require_small(p, "the values' error", transpose(values - leading), norm(a), n,
                spectral_threshold);
  require_small(p, "A V - U S", a * v - with_scaled_columns(u, values), norm(a), n,
                spectral_threshold);
  require_orthonormal(p, "I - U^H U", u, spectral_threshold);
  require_orthonormal(p, "I - Vh Vh^H", v, spectral_threshold);
  const Number all = total(entrywise(truth, truth));
  require_small(p, "the discarded weight's error",
                p.found("the discarded weight") - scalar(all - total(entrywise(leading, leading))),
                all.real(), n, spectral_threshold);
}

/// Without vectors there is no residual, so the values must be known.
Dense eig_input(Problem& p) {
  return p.with_non_finite(p.trial.vectors() == Vectors::none ? p.normal() : p.general(p.m, p.m));
}

/// For each true eigenvalue, the nearest found one that no earlier one has taken.
Dense matched(const Dense& truth, Dense found) {
  const auto rest = elements(found);
  for (Index i = 0; i < truth.rows(); ++i) {
    const auto nearer = [&](Number a, Number b) {
      return taxicab(a - truth(i, 0)) < taxicab(b - truth(i, 0));
    };
    std::swap(rest[i], *std::min_element(rest.begin() + i, rest.end(), nearer));
  }
  return found;
}

void check_eig(const Problem& p) {
  if (!succeeded(p, if_computed(p, "Z"))) return;
  const Dense& a = p.given("A");
  const Dense& values = p.found("values");
  const double noise = spectral_threshold * static_cast<double>(p.m) * p.eps() * norm(a);
  for (Index i = 1; i < p.m; ++i) {
    require(values(i, 0).real() >= values(i - 1, 0).real() - noise, "the real parts do not ascend");
  }
  if (p.trial.vectors() == Vectors::none) {
    return require_values(p, matched(p.spectrum.values, values), p.m);
  }
  require_eigenvectors(p, a, values, p.found("Z"));
  require_small(p, "the sum of the values less the trace",
                scalar(total(values) - total(diagonal(a))), norm(a), p.m, spectral_threshold);
}

/// `check_eig` needs sorted values, or a normal matrix. The sums of the values and of their squares
/// are well conditioned for any.
void check_unsorted_eig(const Problem& p) {
  if (p.failed()) return require_nan(p, "values");
  const Dense& a = p.given("A");
  const Dense& values = p.found("values");
  const double size = norm(a, NormKind::frobenius);
  require_small(p, "the error of the values' sum", scalar(total(values) - total(diagonal(a))), size,
                p.m, spectral_threshold);
  require_small(p, "the error of the sum of their squares",
                scalar(total(entrywise(values, values)) - total(entrywise(a, transpose(a)))),
                size * size, p.m, spectral_threshold);
  if (p.trial.vectors() == Vectors::compute) require_eigenvectors(p, a, values, p.found("Z"));
}

void pose_geev(Problem& p) {
  p.updated("A", eig_input(p));
  p.output("values", p.m, 1, complex_of(p.type));
  if (p.trial.vectors() == Vectors::compute) p.output("Z", p.m, p.m, complex_of(p.type));
}

void pose_eig(Problem& p) {
  p.input("A", eig_input(p));
  add_returned_pairs(p);
}

constexpr unsigned any_matrix = flawed | scaled | conditioned | any_rank;
constexpr unsigned in_place = any_matrix | writes_status | may_wait;
constexpr unsigned value = any_matrix | returns_values;

constexpr Function functions[] = {
    {"syevd", Family::spectral, in_place | bucketed | numerous, pose_syevd, typed([](auto c) {
       syevd(c.context, c[0], c.real(1), c.status, c.trial.vectors(), c.trial.triangle());
     }),
     check_syevd},
    {"sygvd", Family::spectral, in_place, pose_sygvd, typed([](auto c) {
       sygvd(c.context, c[0], c[1], c.real(2), c.status, c.trial.vectors(), c.trial.triangle());
     }),
     [](const Problem& p) { require_generalized(p, if_computed(p, "A")); }},
    {"gesvd", Family::spectral, in_place | bucketed,
     [](Problem& p) { pose_svd(p, Role::updated, &Problem::output); }, typed([](auto c) {
       c.operands.size() == 2 ? gesvd(c.context, c[0], c.real(1), c.status)
                              : gesvd(c.context, c[0], c.real(1), c[2], c[3], c.status);
     }),
     check_svd},
    {"geev",
     Family::spectral,
     in_place | bucketed,
     pose_geev,
     typed([](auto c) {
       c.operands.size() == 2 ? geev(c.context, c[0], c.complex(1), c.status)
                              : geev(c.context, c[0], c.complex(1), c.complex(2), c.status);
     }),
     check_eig,
     {.check = check_unsorted_eig}},
    {"eigh", Family::driver, value, pose_eigh,
     [](Invocation& c) {
       give_pairs(c, detail::eigh(c.context, c[0], {}, c.trial.vectors(), c.trial.triangle()));
     },
     [](const Problem& p) { require_eigh(p, if_computed(p, "Z")); }},
    {"eigh-generalized", Family::driver, flawed | returns_values, pose_generalized_eigh,
     [](Invocation& c) {
       give_pairs(c, detail::eigh(c.context, c[0], c[1], c.trial.vectors(), c.trial.triangle()));
     },
     [](const Problem& p) { require_generalized(p, if_computed(p, "Z")); }},
    {"svd", Family::driver, value, [](Problem& p) { pose_svd(p, Role::input, &Problem::returns); },
     call_svd, check_svd},
    {"truncated_svd",
     Family::driver,
     flawed | any_rank | returns_values,
     pose_truncated_svd,
     call_truncated_svd,
     check_truncated_svd,
     {backend::ops::Truncate::id, [](const detail::Evidence& call) { return call.lead.rows + 1; },
      size_of_truth}},
    {"eig", Family::driver, value, pose_eig,
     [](Invocation& c) { give_pairs(c, detail::eig(c.context, c[0], c.trial.vectors())); },
     check_eig},
};

}  // namespace

std::span<const Function> spectral_functions() { return functions; }

}  // namespace plinalg::conformance
