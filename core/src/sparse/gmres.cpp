// Restarted GMRES, preconditioned from the right. The basis is orthogonalised by classical
// Gram-Schmidt, twice, which takes products alone. The host reads the Hessenberg matrix every few
// steps and uses its columns up to the one that converged; later ones may hold anything.
#include "calls/staging.hpp"
#include "layers/allow_non_finite.hpp"
#include "sparse/iteration.hpp"

namespace plinalg::detail {
namespace {

/// The least-squares problem min |e_1 - H y|, kept triangular by Givens rotations.
class Projection {
 public:
  using Number = std::complex<double>;

  [[nodiscard]] Index size() const { return std::ssize(columns_); }
  [[nodiscard]] double residual() const { return std::abs(right_.back()); }

  /// Takes H's next column, unless it adds nothing beyond `noise` times its length.
  Failure append(Numbers column, double noise) {
    double length = 0;
    for (const Number entry : column) length = std::hypot(length, std::abs(entry));
    if (!std::isfinite(length)) return Failure::not_finite;
    const Index j = size();
    for (Index i = 0; i < j; ++i) rotations_[i].apply(column[i], column[i + 1]);
    const double pivot = std::hypot(std::abs(column[j]), std::abs(column[j + 1]));
    if (pivot <= noise * length) return Failure::singular;
    rotations_.push_back({column[j] / pivot, column[j + 1] / pivot});
    column[j] = pivot;
    columns_.push_back(std::move(column));
    right_.emplace_back();
    rotations_.back().apply(right_[j], right_[j + 1]);
    return Failure::none;
  }

  [[nodiscard]] Numbers solution() const {
    Numbers y(right_.begin(), right_.end() - 1);
    for (Index j = size() - 1; j >= 0; --j) {
      y[j] /= columns_[j][j].real();
      for (Index i = 0; i < j; ++i) y[i] -= columns_[j][i] * y[j];
    }
    return y;
  }

 private:
  struct Rotation {
    Number cosine, sine;
    void apply(Number& upper, Number& lower) const {
      const Number rotated = std::conj(cosine) * upper + std::conj(sine) * lower;
      lower = cosine * lower - sine * upper;
      upper = rotated;
    }
  };

  std::vector<Numbers> columns_;
  std::vector<Rotation> rotations_;
  Numbers right_{1};
};

class Arnoldi {
 public:
  Arnoldi(const Iteration& iteration, DType type, Index most_steps)
      : iteration_(iteration),
        work_(iteration.work()),
        basis_(iteration.vectors(most_steps + 1)),
        preconditioned_(iteration.vectors()),
        overlaps_(iteration.make({most_steps, 2 * most_steps}, type)),
        lengths_(iteration.make({most_steps, 1}, real_of(type))) {}

  Corrected correct(const Correction& wanted) const {
    const Index steps_between_looks = iteration_.resident() ? 10 : 1;
    const Index most = std::min(lengths_.operand.rows, wanted.most_iterations);
    work_.run(ops::Fill{iteration_.number(0), iteration_.number(0), overlaps_});
    work_.run(ops::Copy{wanted.r, vectors(0, 1)});
    Projection projection;
    Failure breakdown = Failure::none;
    const auto goes_on = [&] {
      return breakdown == Failure::none && projection.residual() > wanted.target &&
             projection.size() < most;
    };
    while (goes_on()) {
      const Index first = projection.size();
      const Index count = std::min(steps_between_looks, most - first);
      const Index height = first + count;
      for (Index j = first; j < height; ++j) extend(j);
      const Numbers overlaps = work_.read(overlaps_.operand.block(0, 2 * first, height, 2 * count));
      const Numbers lengths = work_.read(lengths_.operand.block(first, 0, count, 1));
      for (Index k = 0; k < count && goes_on(); ++k) {
        Numbers column(first + k + 2, lengths[k]);
        for (Index i = 0; i <= first + k; ++i) {
          column[i] = overlaps[2 * k * height + i] + overlaps[(2 * k + 1) * height + i];
        }
        breakdown = projection.append(std::move(column), epsilon_of(wanted.r.type));
      }
      wanted.report(projection.size(), projection.residual());
    }
    combine(projection.solution(), wanted.e);
    // A basis also runs out when it has solved the system to rounding, and a restart tells which.
    if (breakdown == Failure::singular && projection.residual() < 0.5) breakdown = Failure::none;
    return {projection.size(), breakdown};
  }

 private:
  [[nodiscard]] Operand vectors(Index first, Index count) const {
    return basis_.operand.block(0, first, basis_.operand.rows, count);
  }

  /// Makes vector j + 1 from vector j.
  void extend(Index j) const {
    const Operand one = iteration_.number(1);
    const Operand next = vectors(j + 1, 1);
    const bool weighted = iteration_.weights().present() || iteration_.has_general_preconditioner();
    if (weighted) iteration_.precondition(vectors(j, 1), preconditioned_);
    iteration_.multiply(weighted ? preconditioned_.operand : vectors(j, 1), next);
    for (const Index pass : {0, 1}) {
      const Operand overlaps = overlaps_.operand.block(0, 2 * j + pass, j + 1, 1);
      work_.run(ops::Gemm{one, vectors(0, j + 1).h(), next, iteration_.number(0), overlaps});
      work_.run(ops::Gemm{iteration_.number(-1), vectors(0, j + 1), overlaps, one, next});
    }
    const Operand length = lengths_.operand.block(j, 0, 1, 1);
    work_.run(ops::Nrm{next, length});
    work_.run(ops::Multiply{one, next, length, next, true});
  }

  /// e = D V y.
  void combine(const Numbers& y, const Operand& e) const {
    const Operand placed = overlaps_.operand.block(0, 0, std::ssize(y), 1);
    with_element(e.type, [&]<class T>(Type<T>) {
      HostMatrix<T> rounded(placed.rows, 1);
      std::transform(y.begin(), y.end(), rounded.data(), narrow<T>);
      transfer(work_.context().engine(), work_.name(), operand_of(rounded), placed);
    });
    work_.run(ops::Gemm{iteration_.number(1), vectors(0, placed.rows), placed, iteration_.number(0),
                        preconditioned_});
    iteration_.precondition(preconditioned_, e);
  }

  const Iteration& iteration_;
  const Driver& work_;
  Array basis_, preconditioned_;
  /// Two columns per step, one for each pass, whose sum is a column of H above its subdiagonal.
  Array overlaps_;
  Array lengths_;
};

}  // namespace

Convergence gmres(Context& context, const System& system, const IterativeOptions& options) {
  const Iteration iteration(context, "gmres", system, options);
  const Operand& b = system.b;
  const Arnoldi arnoldi(iteration, b.type,
                        std::min({options.restart, b.rows, iteration.most_iterations()}));
  return iteration.solve([&](const Correction& wanted) {
    const AllowNonFinite may_step_past_the_solution(context);
    return arnoldi.correct(wanted);
  });
}

}  // namespace plinalg::detail
