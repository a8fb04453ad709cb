// The matrices that problems are made of.
#include <cmath>
#include <limits>

#include "conformance/problem.hpp"

namespace plinalg::conformance {
namespace {

/// Enough to make a matrix dense, at a cost that grows only with its area.
constexpr Index most_reflectors = 24;

bool has_set_spectrum(Content content) {
  return content == Content::ill_conditioned || content == Content::rank_deficient ||
         content == Content::clustered || content == Content::zero;
}

}  // namespace

// As in LAPACK's tests, about 1 / eps away from underflow and overflow.
double Problem::scale() const {
  const double huge = is_single(type) ? 0x1p100 : 0x1p960;
  if (trial.content == Content::huge) return huge;
  return trial.content == Content::tiny ? 1 / huge : 1;
}

Number Problem::draw(Random& source) const {
  const auto part = [&] {
    return trial.content == Content::integers ? static_cast<double>(source.between(-2, 2))
                                              : source.uniform();
  };
  const double real = part();
  return {real, is_complex(type) ? part() : 0};
}

Dense Problem::uniform(Index rows, Index cols) {
  Dense a(rows, cols);
  const double factor = scale();
  for (Number& x : elements(a)) x = factor * draw(random);
  return a;
}

Dense Problem::scaled_by(Number scalar, Index rows, Index cols) {
  return scalar == 0.0 ? Dense(rows, cols, not_a_number) : uniform(rows, cols);
}

Dense Problem::general(Index rows, Index cols) {
  return has_set_spectrum(trial.content) ? with_singular_values(rows, cols) : uniform(rows, cols);
}

Dense Problem::positive_definite() {
  const auto size = static_cast<double>(m);
  if (has_set_spectrum(trial.content)) {
    // Wilkinson: Cholesky succeeds if 20 n^1.5 eps times the condition number is at most 1.
    spectrum.values = descending_values(m, 1 / (20 * std::pow(size, 1.5) * eps()));
    spectrum.left = spectrum.right = orthonormal(m, m);
    return mirrored(assembled(), Triangle::lower, true);
  }
  // The eigenvalues of the random part lie within about 1.7 sqrt(n) of zero.
  const double shift = scale() * (2 + 2.5 * std::sqrt(size));
  return mirrored(uniform(m, m), Triangle::lower, true) + shift * identity(m, m);
}

Dense Problem::triangular(Index size) {
  Dense a = 1 / std::sqrt(static_cast<double>(size) + 1) * uniform(size, size);
  for (Index i = 0; i < size; ++i) {
    const Number x = draw(random);
    a(i, i) = scale() * (x + (x.real() < 0 ? -1.0 : 1.0));
  }
  return a;
}

Dense Problem::row_swaps(Index rows, Index count) {
  Dense pivots(count, 1);
  for (Index i = 0; i < count; ++i) pivots(i, 0) = static_cast<double>(random.between(i + 1, rows));
  return pivots;
}

std::pair<Dense, Dense> Problem::reflectors(Index rows, Index count) {
  Dense v(rows, count);
  Dense tau(std::min(rows, count), 1);
  for (Index j = 0; j < tau.rows(); ++j) {
    // LAPACK's vectors are no longer below the diagonal than on it.
    const double size = 1 / std::sqrt(2 * static_cast<double>(rows - j));
    double squared_length = 1;
    for (Index i = j + 1; i < rows; ++i) {
      v(i, j) = size * draw(random);
      squared_length += std::norm(v(i, j));
    }
    const double turn = is_complex(type) ? random.uniform() : 0;
    tau(j, 0) = (1.0 + std::polar(1.0, turn)) / squared_length;
  }
  const Dense garbage = with_garbage(Dense(rows, count), Part::lower);
  return {with_diagonal(merged(Part::lower, v, garbage), scalar(9)), tau};
}

Dense Problem::orthonormal(Index rows, Index cols) {
  const auto [v, tau] = reflectors(rows, std::min(rows, most_reflectors));
  const Dense columns = swap_rows(identity(rows, cols), row_swaps(rows, rows));
  return swap_rows(times_q(Side::left, false, v, tau, columns), row_swaps(rows, rows));
}

Dense Problem::descending_values(Index count, double worst_condition) {
  const double condition = trial.content == Content::ill_conditioned ? worst_condition : 10;
  Dense values(count, 1);
  for (Index i = 0; i < count; ++i) {
    const double place =
        static_cast<double>(i) / static_cast<double>(std::max<Index>(count - 1, 1));
    double value = std::pow(condition, -place);
    if (trial.content == Content::clustered) value = 2 * i < count ? 1 : 0.5;
    if (trial.content == Content::rank_deficient && 2 * i >= count) value = 0;
    values(i, 0) = trial.content == Content::zero ? 0 : scale() * value;
  }
  return values;
}

Dense Problem::assembled() const {
  return entrywise(spectrum.left, transpose(spectrum.values)) * adjoint(spectrum.right);
}

Dense Problem::with_singular_values(Index rows, Index cols) {
  const Index count = std::min(rows, cols);
  // The smallest value stays clear of what rounding the matrix adds to it.
  spectrum.values = descending_values(count, 0.01 / eps());
  spectrum.left = orthonormal(rows, count);
  spectrum.right = orthonormal(cols, count);
  return assembled();
}

Dense Problem::hermitian() {
  spectrum.values = descending_values(m, 1 / eps());
  const auto values = elements(spectrum.values);
  for (Number& value : values) value = random.one_in(2) ? -value : value;
  std::sort(values.begin(), values.end(), [](Number a, Number b) { return a.real() < b.real(); });
  spectrum.left = spectrum.right = orthonormal(m, m);
  return mirrored(assembled(), Triangle::lower, true);
}

// The eigenvalues of a normal matrix are as well-conditioned as a Hermitian one's.
Dense Problem::normal() {
  spectrum.values = descending_values(m, 1 / eps());
  Dense blocks = with_diagonal(Dense(m, m), spectrum.values);
  for (Index i = 0; i + 1 < m; i += 3) {
    const Number value = blocks(i, i) * std::polar(1.0, 3 * random.uniform());
    spectrum.values(i, 0) = value;
    if (is_complex(type)) {
      blocks(i, i) = value;
    } else {
      spectrum.values(i + 1, 0) = std::conj(value);
      blocks(i, i) = blocks(i + 1, i + 1) = value.real();
      blocks(i, i + 1) = value.imag();
      blocks(i + 1, i) = -value.imag();
    }
  }
  const Dense q = orthonormal(m, m);
  return q * blocks * adjoint(q);
}

// NaN shows that an element was read, and a number that it was written.
Dense Problem::with_garbage(const Dense& a, Part part) {
  Dense garbage(a.rows(), a.cols());
  for (Number& x : elements(garbage)) x = (random.next() & 1U) != 0 ? not_a_number : 0x1p20;
  return merged(part, a, std::move(garbage));
}

Dense Problem::stored_half(const Dense& a) {
  Dense half = with_garbage(a, part_of(trial.triangle()));
  for (Index i = 0; i < a.rows(); ++i) half(i, i).imag(scale() * 5);
  return half;
}

Dense Problem::with_non_finite(Dense a, Part part) {
  if ((flaw != Flaw::nan && flaw != Flaw::infinity) || elements(a).empty()) return a;
  Index i = random.between(0, a.rows() - 1);
  Index j = random.between(0, a.cols() - 1);
  // The last diagonal element is the one that the fewest others depend on.
  if (random.one_in(3)) i = j = std::min(a.rows(), a.cols()) - 1;
  if (!contains(part, i, j)) std::swap(i, j);
  // The NaN that x86 makes of 0 / 0 has its sign bit set.
  const double value = flaw == Flaw::nan ? std::copysign(not_a_number, j % 2 == 0 ? -1.0 : 1.0)
                                         : std::numeric_limits<double>::infinity();
  if (is_complex(type) && i != j && random.one_in(2)) {
    a(i, j).imag(value);
  } else {
    a(i, j).real(value);
  }
  status = {Failure::not_finite};
  return a;
}

// Some items that are not finite are singular too, since that must not be what is reported.
std::optional<Index> Problem::fail_at_column(Failure failure, Index columns) {
  if (flaw == Flaw::none || columns == 0) return std::nullopt;
  if (flaw != Flaw::singular && !random.one_in(3)) return std::nullopt;
  status = {failure, random.between(1, columns)};
  return status.column - 1;
}

}  // namespace plinalg::conformance
