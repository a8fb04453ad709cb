// Residuals and error bounds. Factors and vectors are never compared with another backend's, since
// right ones differ by signs, pivots and rotations.
#include <fmt/core.h>

#include <list>
#include <plinalg/detail/residuals.hpp>
#include <plinalg/linalg.hpp>
#include <plinalg/matrix_functions.hpp>
#include <plinalg/values.hpp>

#include "job.hpp"
#include "matrices.hpp"

namespace plinalg::cli {
namespace {

using residuals::linear_threshold;
using residuals::relative;
using residuals::Size;
using residuals::with_scaled_columns;
using residuals::worse;
using residuals::operator-;

/// A with each column that is not zero scaled to length 1.
template <class W>
HostMatrix<W> with_unit_columns(HostMatrix<W> a) {
  for (Index j = 0; j < a.cols(); ++j) {
    const Size length = residuals::column_norm(a, j, Norm::frobenius);
    const int half = length > 0 ? std::ilogb(length) / 2 : 0;
    // In two steps, since the length may be beyond a double's range.
    const double first = std::ldexp(1.0, half);
    const auto second = static_cast<double>(length / first);
    for (Index i = 0; i < a.rows() && length > 0; ++i) a(i, j) = a(i, j) / first / second;
  }
  return a;
}

template <class W>
HostMatrix<double> magnitudes(const HostMatrix<W>& a) {
  HostMatrix<double> result(a.rows(), a.cols());
  for (Index i = 0; i < a.rows() * a.cols(); ++i) result.data()[i] = std::abs(a.data()[i]);
  return result;
}

/// Multiplies on the CPU, and compares on a few random vectors unless it is thorough.
template <class W>
residuals::Judge<W> judge_on(Context& cpu, bool thorough) {
  const auto probes = [thorough](Index length) -> std::optional<HostMatrix<W>> {
    // Up to this length, making the vectors costs more than they save.
    if (thorough || length <= 32) return std::nullopt;
    constexpr Index count = 4;
    // Scaled so that a sample has the Frobenius norm of its matrix, on average.
    const double scale = std::sqrt(3.0 / (ComplexElement<W> ? 2 : 1) / count);
    return with_scaled_columns(
        std::get<HostMatrix<W>>(random_matrix({length, count}, dtype_of<W>, 0)),
        HostMatrix<W>(count, 1, scale));
  };
  return {Norm::frobenius,
          [&cpu](const auto& a, const auto& b) { return matmul(cpu, a, b).to_host(); }, probes};
}

/// Measures one problem in W, which is double or its complex counterpart.
template <class W>
class Measurer {
 public:
  using Dense = HostMatrix<W>;

  Measurer(const Job& job, Context& cpu, Problem& problem)
      : job_(job),
        cpu_(cpu),
        problem_(problem),
        judge_(judge_on<W>(cpu, job.options.verify)),
        a_(widen(*problem.inputs.front())),
        a_norm_(judge_.norm_of(a_)),
        epsilon_(epsilon_of(job.type)),
        order_(static_cast<double>(std::max({a_.rows(), a_.cols(), Index{1}}))),
        bound_(linear_threshold * order_ * epsilon_) {}

  void run() {
    switch (job_.operation().kind) {
      case Kind::matmul:
        return product(widen(*problem_.inputs.back()), result(0));
      case Kind::solve:
        doubt_if_near_singular();
        return solution(widen(*problem_.inputs.back()), result(0));
      case Kind::lstsq:
        return least_squares(widen(*problem_.inputs.back()), result(0));
      case Kind::inv:
        doubt_if_near_singular();
        return inverse(result(0));
      case Kind::det:
        return determinant(result(0));
      case Kind::cholesky:
        return cholesky_factor(result(0));
      case Kind::lu:
        return lu_factors();
      case Kind::qr:
        if (job_.options.pivots_columns()) return pivoted_factors(result(1), result(2));
        return job_.has_vectors() ? qr_factors(result(1)) : qr_triangle(result(0));
      case Kind::eigh:
        return hermitian_eigenpairs(result(0), result(1));
      case Kind::eig:
        return eigenpairs(result(0), result(1));
      case Kind::svd:
        return singular_triplets(result(0), result(1), result(2));
      case Kind::expm:
      case Kind::powm:
      case Kind::logm:
        return matrix_function(result(0));
      case Kind::polar:
        return polar_factors(result(0), result(1));
    }
  }

 private:
  [[nodiscard]] bool verifying() const { return job_.options.verify; }
  const Dense& result(std::size_t index) { return widen(problem_.results[index]); }

  const Dense& widen(const AnyMatrix& matrix) {
    if (const auto* same = std::get_if<Dense>(&matrix)) return *same;
    return std::get<Dense>(copies_.emplace_back(widened(matrix, dtype_of<W>)));
  }

  void check(const std::string& name, double value, double bound) {
    if (verifying()) problem_.checks.push_back({name, value, bound});
  }

  /// A first-order bound says nothing once it reaches 1.
  void check_forward_error(const char* name, double value, double bound) {
    if (bound < 1) return check(fmt::format("error in the {}", name), value, bound / (1 - bound));
    doubt(name);
  }

  /// A small residual says nothing of what `--allow-near-singular` has let through.
  void doubt_if_near_singular() {
    if (!verifying() || !job_.options.allow_near_singular) return;
    try {
      with_inputs([&](const auto& a, const auto& /*b*/) {
        solve(cpu_, a, std::remove_cvref_t<decltype(a)>(a.rows(), 1));
      });
    } catch (const NumericalError&) {
      doubt("result");
    }
  }

  /// Calls `function(a, b)` with the inputs in the job's own type.
  template <class Function>
  void with_inputs(Function function) const {
    with_element(job_.type, [&]<class T>(Type<T>) {
      function(std::get<HostMatrix<T>>(*problem_.inputs.front()),
               std::get<HostMatrix<T>>(*problem_.inputs.back()));
    });
  }

  void doubt(const char* name) { cli::doubt(problem_, job_.type, name); }

  void residual(double value) {
    problem_.residual = value;
    check("residual", value, bound_);
  }

  void factors(const MatrixView<const W>& left, const MatrixView<const W>& right) {
    residual(judge_.factors(a_, a_norm_, left, right).error);
  }

  void orthonormal(const char* name, const MatrixView<const W>& q) {
    if (verifying()) check(name, judge_.orthogonality(q).error, bound_);
  }

  /// Eigenvalues of a Hermitian matrix and singular values move no further than the matrix does.
  void same_values(const Dense& values, const HostMatrix<double>& reference) {
    double error = 0;
    double largest = 0;
    for (Index i = 0; i < values.rows(); ++i) {
      error = worse(error, std::abs(values(i, 0) - reference(i, 0)));
      largest = std::max(largest, std::abs(reference(i, 0)));
    }
    check("distance from the CPU's values", relative(error, largest), bound_);
  }

  void product(const Dense& b, const Dense& c) {
    const Dense exact = judge_.product(a_, judge_.sample(b));
    problem_.residual =
        judge_.difference(judge_.sample(c), exact, a_norm_ * judge_.norm_of(b)).error;
    if (!verifying()) return;
    const HostMatrix<double> scale = matmul(cpu_, magnitudes(a_), magnitudes(b)).to_host();
    double error = 0;
    for (Index i = 0; i < c.rows() * c.cols(); ++i) {
      const double gap = std::abs(c.data()[i] - exact.data()[i]);
      if (std::isfinite(std::abs(exact.data()[i]))) {
        error = worse(error, relative(gap, scale.data()[i] + smallest_of(job_.type)));
      } else if (std::isfinite(std::abs(c.data()[i]))) {
        error = HUGE_VAL;
      }
    }
    // Either sum of k terms is within k epsilon / 2 of the truth, in units of |A| |B|.
    const auto terms = static_cast<double>(a_.cols() + 2);
    check("worst element's error", error, (ComplexElement<W> ? 2 : 1) * terms * epsilon_);
  }

  void solution(const Dense& b, const Dense& x) {
    const Dense some = judge_.sample(x);
    residual(
        judge_.solution(judge_.sample(b), judge_.product(a_, some), a_norm_, some, true).error);
  }

  /// A stable inverse is promised a small residual on one side only.
  void inverse(const Dense& x) {
    const Size scale = a_norm_ * judge_.norm_of(x);
    residual(std::min(judge_.inverses(a_, x, scale).error, judge_.inverses(x, a_, scale).error));
  }

  void least_squares(const Dense& b, const Dense& x) {
    problem_.residual = judge_.factors(b, judge_.norm_of(b), a_, x).error;
    if (!verifying()) return;
    const double rcond = job_.options.rcond.value_or(order_ * epsilon_);
    Dense r = b - judge_.product(a_, x);
    const Size r_norm = judge_.norm_of(r);
    for (Index j = 0; j < r.cols(); ++j) {
      const auto scale = static_cast<double>(a_norm_ * judge_.norm_of(x, j) + judge_.norm_of(b, j));
      for (Index i = 0; i < r.rows() && scale > 0; ++i) r(i, j) /= scale;
    }
    const Dense gradient = judge_.product(a_.h(), r);
    double worst = 0;
    for (Index j = 0; j < r.cols(); ++j)
      worst = worse(worst, relative(judge_.norm_of(gradient, j), a_norm_));
    check("residual of the normal equations", worst, bound_ + std::sqrt(order_) * rcond);
    if (problem_.rank != a_.cols()) return least_norm(x, r_norm, rcond);
    // A small `--rcond` can keep a column that depends on the others but for rounding.
    if (job_.options.rcond &&
        rank_at(svdvals(cpu_, with_unit_columns(a_)).to_host(), epsilon_) < a_.cols()) {
      doubt("solution");
    }
  }

  static Index rank_at(const HostMatrix<double>& values, double fraction) {
    return std::count_if(values.data(), values.data() + values.rows(),
                         [&](double value) { return value > fraction * values(0, 0); });
  }

  /// Many X solve the normal equations here, so the rank and X itself are held to the CPU's.
  void least_norm(const Dense& x, Size r_norm, double rcond) {
    const Index rank = problem_.rank.value_or(0);
    Index best_rank = 0;
    Size best = 0;
    with_inputs([&](const auto& a, const auto& b) {
      const auto reference = lstsq(cpu_, a, b, job_.options.rcond);
      best_rank = reference.rank;
      best = norm(cpu_, reference.x);
    });
    const HostMatrix<double> s = svdvals(cpu_, a_).to_host();
    if (rank != best_rank) {
      // A singular value near the threshold may fall on either side of it.
      const HostMatrix<double> judged =
          job_.options.rcond ? s : svdvals(cpu_, with_unit_columns(a_)).to_host();
      const Index off = std::abs(rank - std::clamp(rank, rank_at(judged, rcond * linear_threshold),
                                                   rank_at(judged, rcond / linear_threshold)));
      return check("distance from the CPU's rank", static_cast<double>(off), 0);
    }
    if (best == 0) return;
    const double condition = s(0, 0) / (s(rank - 1, 0) - (rank < s.rows() ? s(rank, 0) : 0));
    // Wedin's bound.
    check_forward_error("solution's norm", relative(std::abs(judge_.norm_of(x) - best), best),
                        bound_ * condition * (1 + condition * relative(r_norm, s(0, 0) * best)));
  }

  void determinant(const Dense& found) {
    if (!verifying()) return;
    const auto [sign, log_abs] = slogdet(cpu_, a_);
    const W first = found(0, 0);
    if (sign == 0.0) {
      return first == 0.0 ? check("determinant", 0, 0) : doubt("determinant");
    }
    double rounding = linear_threshold * epsilon_ * std::abs(log_abs);
    W ratio = 0;
    if (job_.options.logarithm) {
      ratio = first * std::exp(std::real(found(0, 1)) - log_abs);
    } else if (first != 0.0) {
      ratio = first / std::abs(first) * std::exp(std::log(std::abs(first)) - log_abs);
      rounding += epsilon_ * (smallest_of(job_.type) / std::abs(first));
    }
    // Scaling changes a determinant by a known factor, and so leaves its relative error as it is.
    const Dense scaled =
        with_unit_columns(cpu_.download(with_unit_columns(cpu_.download(a_.t())).t()));
    check_forward_error("determinant", std::abs(ratio - sign),
                        bound_ / lu(cpu_, scaled).rcond() + rounding);
  }

  void cholesky_factor(const Dense& l) { factors(l, l.h()); }

  void lu_factors() {
    Dense swapped = judge_.sample(a_);
    for (Index j = 0; j < swapped.cols() && a_.rows() > 0; ++j) {
      for (Index i = 0; i < problem_.pivots.rows(); ++i) {
        const Index other = std::clamp<Index>(problem_.pivots(i, 0) - 1, 0, a_.rows() - 1);
        std::swap(swapped(i, j), swapped(other, j));
      }
    }
    const Dense product = judge_.product(result(1), judge_.sample(result(2)));
    residual(judge_.difference(std::move(swapped), product, a_norm_).error);
  }

  void qr_factors(const Dense& q) {
    factors(q, result(0));
    orthonormal("orthogonality of Q", q);
  }

  void pivoted_factors(const Dense& q, const Dense& columns) {
    Dense chosen(a_.rows(), a_.cols());
    for (Index j = 0; j < a_.cols() && a_.rows() > 0; ++j) {
      const auto column = static_cast<Index>(std::real(columns(j, 0)));
      std::copy_n(&a_(0, std::clamp<Index>(column - 1, 0, a_.cols() - 1)), a_.rows(),
                  &chosen(0, j));
    }
    residual(judge_.factors(chosen, a_norm_, q, result(0)).error);
    orthonormal("orthogonality of Q", q);
  }

  /// Without Q, what can be checked is that A^H A = R^H R.
  void qr_triangle(const Dense& r) {
    const auto squared = [&](const Dense& x) {
      Dense y = judge_.sample(x);
      for (Index i = 0; i < y.rows() * y.cols() && a_norm_ > 0; ++i) {
        y.data()[i] /= static_cast<double>(a_norm_);
      }
      return judge_.product(x.h(), y);
    };
    residual(judge_.difference(squared(a_), squared(r), a_norm_).error);
  }

  void hermitian_eigenpairs(const Dense& values, const Dense& z) {
    if (verifying()) same_values(values, eigvalsh(cpu_, a_).to_host());
    if (!job_.has_vectors()) return;
    factors(with_scaled_columns(z, values), z.h());
    orthonormal("orthogonality of the vectors", z);
  }

  void eigenpairs(const Dense& values, const Dense& z) {
    if (!job_.has_vectors()) return;
    solution(with_scaled_columns(z, values), z);
    double length_error = 0;
    W excess = 0;
    for (Index j = 0; j < z.cols(); ++j) {
      length_error = worse(length_error, static_cast<double>(std::abs(judge_.norm_of(z, j) - 1)));
      excess += values(j, 0) - a_(j, j);
    }
    check("error in the vectors' length", length_error, bound_);
    // One right pair given twice, in place of another, would pass the residual.
    check("distance of the values' sum from the trace", relative(std::abs(excess), a_norm_),
          bound_);
  }

  void singular_triplets(const Dense& values, const Dense& u, const Dense& vh) {
    if (verifying()) same_values(values, svdvals(cpu_, a_).to_host());
    if (!job_.has_vectors()) return;
    const Index k = values.rows();
    const Dense scaled = with_scaled_columns(u, values);
    if (job_.options.truncates()) {
      residual(judge_.difference(judge_.product(a_, vh.h()), scaled, a_norm_).error);
    } else {
      factors(scaled.block(0, 0, u.rows(), k), vh.block(0, 0, k, vh.cols()));
    }
    orthonormal("orthogonality of U", u);
    orthonormal("orthogonality of V", vh.h());
  }

  void polar_factors(const Dense& u, const Dense& p) {
    factors(u, p);
    orthonormal("orthogonality of U", u.rows() >= u.cols() ? u.view() : u.h());
    if (!verifying() || p.rows() == 0) return;
    const double least = eigvalsh(cpu_, p).to_host()(0, 0);
    check("negative part of P", relative(std::max(0.0, -least), a_norm_), bound_);
  }

  Dense function_of(const Dense& a) {
    const Kind kind = job_.operation().kind;
    return (kind == Kind::expm   ? expm(cpu_, a)
            : kind == Kind::logm ? logm(cpu_, a)
                                 : powm(cpu_, a, job_.options.exponent))
        .to_host();
  }

  /// The CPU's result is worked out again for an A that has moved as far as rounding explains. A
  /// Hermitian one moves along the identity, which reaches its most sensitive eigenvalue.
  void matrix_function(const Dense& x) {
    if (!verifying()) return;
    Dense moved = job_.operation().kind == Kind::expm
                      ? std::get<Dense>(random_matrix(a_.shape(), dtype_of<W>, 0))
                      : cpu_.identity<W>(a_.rows()).to_host();
    const auto step = static_cast<double>(a_norm_ * bound_ / judge_.norm_of(moved));
    for (Index i = 0; i < a_.rows() * a_.cols(); ++i)
      moved.data()[i] = a_.data()[i] + step * moved.data()[i];
    try {
      const Dense truth = function_of(a_);
      const Size size = judge_.norm_of(truth) + smallest_of(job_.type);
      check_forward_error("result", judge_.difference(x, truth, size).error,
                          bound_ + judge_.difference(function_of(moved), truth, size).error);
    } catch (const NumericalError&) {
      doubt("result");
    }
  }

  const Job& job_;
  Context& cpu_;
  Problem& problem_;
  residuals::Judge<W> judge_;
  std::list<AnyMatrix> copies_;
  const Dense& a_;
  Size a_norm_;
  double epsilon_;
  double order_;
  double bound_;
};

}  // namespace

void doubt(Problem& problem, DType type, const char* what) {
  problem.beyond_checking = true;
  warn(fmt::format("{}: A is too ill-conditioned in {} for the {} to be verified", problem.name,
                   name_of(type), what));
}

void measure(Job& job) {
  // The user has already heard whatever this context would warn of.
  Context cpu({.backend = "cpu", .on_warning = [](const std::string&) {}});
  for (Problem& problem : job.problems) {
    if (!problem.ok()) continue;
    if (is_complex(job.type) || job.operation().kind == Kind::eig) {
      Measurer<std::complex<double>>(job, cpu, problem).run();
    } else {
      Measurer<double>(job, cpu, problem).run();
    }
    const auto missed = std::ranges::find_if_not(problem.checks, &Check::passed);
    if (missed == problem.checks.end()) continue;
    problem.failure =
        fmt::format("verification failed: the {} is {:.2g}, but rounding explains {:.2g}",
                    missed->name, missed->value, missed->bound);
  }
}

}  // namespace plinalg::cli
