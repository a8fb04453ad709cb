#include "conformance/dense.hpp"

#include <array>
#include <cmath>

namespace plinalg::conformance {
namespace {

template <class Entry>
Dense generate(Index rows, Index cols, Entry entry) {
  Dense result(rows, cols);
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i) result(i, j) = entry(i, j);
  }
  return result;
}

bool is_real(const Dense& a) {
  const auto all = elements(a);
  return std::all_of(all.begin(), all.end(), [](Number x) { return x.imag() == 0; });
}

/// One element from each of a few rows, with the parts apart so that loops over them vectorise.
struct Lanes {
  static constexpr Index width = 8;
  std::array<double, width> re{};
  std::array<double, width> im{};

  template <bool Real>
  void add(const Lanes& x, Number factor) {
    for (Index i = 0; i < width; ++i) {
      if constexpr (Real) {
        re[i] += x.re[i] * factor.real();
      } else {
        re[i] += x.re[i] * factor.real() - x.im[i] * factor.imag();
        im[i] += x.re[i] * factor.imag() + x.im[i] * factor.real();
      }
    }
  }
};

/// A few rows of a matrix, which stay in the cache while all the work on them is done.
using Strip = std::vector<Lanes>;

void load(const Dense& a, Index first_row, Strip& strip) {
  strip.assign(a.cols(), {});
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = 0; i < std::min(Lanes::width, a.rows() - first_row); ++i) {
      strip[j].re[i] = a(first_row + i, j).real();
      strip[j].im[i] = a(first_row + i, j).imag();
    }
  }
}

void store(const Lanes& lanes, Index first_row, Index col, Dense& a) {
  for (Index i = 0; i < std::min(Lanes::width, a.rows() - first_row); ++i) {
    a(first_row + i, col) = {lanes.re[i], lanes.im[i]};
  }
}

template <bool Real>
Lanes times_column(const Strip& strip, const Dense& b, Index col, Index first, Index last) {
  Lanes sum;
  for (Index l = first; l < last; ++l) sum.add<Real>(strip[l], b(l, col));
  return sum;
}

template <bool Real>
Dense multiply(const Dense& a, const Dense& b) {
  // Zeros at the end of a column of B are skipped, which halves the work for a triangle.
  std::vector<Index> depths(b.cols(), b.rows());
  for (Index j = 0; j < b.cols(); ++j) {
    while (depths[j] > 0 && b(depths[j] - 1, j) == 0.0) --depths[j];
  }
  Dense c(a.rows(), b.cols());
  Strip strip;
  for (Index row = 0; row < a.rows(); row += Lanes::width) {
    load(a, row, strip);
    for (Index j = 0; j < b.cols(); ++j) {
      store(times_column<Real>(strip, b, j, 0, depths[j]), row, j, c);
    }
  }
  return c;
}

/// C Q or C Q^H, where Q is the product of I - tau v v^H over the columns of V.
template <bool Real>
Dense reflect_rows(Dense c, const Dense& v, const Dense& tau, bool adjoined) {
  Strip strip;
  for (Index row = 0; row < c.rows(); row += Lanes::width) {
    load(c, row, strip);
    for (Index step = 0; step < tau.rows(); ++step) {
      const Index j = adjoined ? tau.rows() - 1 - step : step;
      Lanes w;
      w.add<Real>(times_column<Real>(strip, v, j, j, v.rows()),
                  adjoined ? -std::conj(tau(j, 0)) : -tau(j, 0));
      for (Index l = j; l < v.rows(); ++l) strip[l].add<Real>(w, std::conj(v(l, j)));
    }
    for (Index j = 0; j < c.cols(); ++j) store(strip[j], row, j, c);
  }
  return c;
}

void exchange_rows(Dense& a, Index first, Index second) {
  for (Index j = 0; j < a.cols(); ++j) std::swap(a(first, j), a(second, j));
}

}  // namespace

Dense rounded(Dense a, DType type) {
  for (Number& x : elements(a)) {
    if (!is_complex(type)) x.imag(0);
    if (is_integer(type)) x = std::trunc(x.real());
    if (is_single(type)) {
      // GCC 12's vectoriser drops a round trip through float unless the values pass through memory.
      const volatile auto re = static_cast<float>(x.real());
      const volatile auto im = static_cast<float>(x.imag());
      x = {re, im};
    }
  }
  return a;
}

Dense scalar(Number value) { return {1, 1, value}; }

Dense identity(Index rows, Index cols) {
  return generate(rows, cols, [](Index i, Index j) { return i == j ? 1.0 : 0.0; });
}

Dense transpose(const Dense& a) {
  return generate(a.cols(), a.rows(), [&](Index i, Index j) { return a(j, i); });
}

Dense conjugate(Dense a) {
  for (Number& x : elements(a)) x = std::conj(x);
  return a;
}

Dense adjoint(const Dense& a) { return conjugate(transpose(a)); }

Dense applied(Apply apply, const Dense& a) {
  if (apply == Apply::plain) return a;
  return apply == Apply::transpose ? transpose(a) : adjoint(a);
}

Dense resized(const Dense& a, Index rows, Index cols) {
  return generate(rows, cols,
                  [&](Index i, Index j) { return i < a.rows() && j < a.cols() ? a(i, j) : 0.0; });
}

Dense broadcast(const Dense& a, Shape shape) {
  return generate(shape.rows, shape.cols, [&](Index i, Index j) {
    return a(a.rows() == 1 ? 0 : i, a.cols() == 1 ? 0 : j);
  });
}

Dense as_column(const Dense& vector) { return vector.cols() == 1 ? vector : transpose(vector); }

Dense diagonal(const Dense& a) {
  return generate(std::min(a.rows(), a.cols()), 1, [&](Index i, Index) { return a(i, i); });
}

Dense with_diagonal(Dense a, const Dense& entries) {
  for (Index i = 0; i < std::min(a.rows(), a.cols()); ++i) {
    a(i, i) = entries(entries.rows() == 1 ? 0 : i, 0);
  }
  return a;
}

Dense merged(Part part, const Dense& inside, Dense outside) {
  for (Index j = 0; j < inside.cols(); ++j) {
    for (Index i = 0; i < inside.rows(); ++i) {
      if (contains(part, i, j)) outside(i, j) = inside(i, j);
    }
  }
  return outside;
}

Dense triangle_of(const Dense& a, Triangle triangle, Diagonal kind) {
  Dense result = merged(part_of(triangle), a, Dense(a.rows(), a.cols()));
  if (kind == Diagonal::unit) return with_diagonal(std::move(result), scalar(1));
  return result;
}

Dense mirrored(Dense a, Triangle triangle, bool hermitian) {
  for (Index j = 0; j < a.cols(); ++j) {
    if (hermitian) a(j, j).imag(0);
    for (Index i = 0; i < a.rows(); ++i) {
      if (!contains(part_of(triangle), i, j)) a(i, j) = hermitian ? std::conj(a(j, i)) : a(j, i);
    }
  }
  return a;
}

Dense swap_rows(Dense a, const Dense& pivots, bool reverse) {
  for (Index step = 0; step < pivots.rows(); ++step) {
    const Index i = reverse ? pivots.rows() - 1 - step : step;
    const auto other = static_cast<Index>(pivots(i, 0).real()) - 1;
    if (other >= 0 && other < a.rows()) exchange_rows(a, i, other);
  }
  return a;
}

Dense each(Dense a, Number (*function)(Number)) {
  for (Number& x : elements(a)) x = function(x);
  return a;
}

Dense magnitudes(Dense a) {
  for (Number& x : elements(a)) x = magnitude(x);
  return a;
}

Dense operator+(Dense a, const Dense& b) {
  std::transform(elements(b).begin(), elements(b).end(), a.data(), a.data(), std::plus());
  return a;
}

Dense operator*(Number factor, Dense a) {
  for (Number& x : elements(a)) x = factor.imag() == 0 ? x * factor.real() : x * factor;
  return a;
}

Dense operator*(const Dense& a, const Dense& b) {
  return is_real(a) && is_real(b) ? multiply<true>(a, b) : multiply<false>(a, b);
}

Dense entrywise(Dense a, const Dense& b) {
  const Dense factors = broadcast(b, a.shape());
  const auto all = elements(a);
  std::transform(all.begin(), all.end(), factors.data(), a.data(), std::multiplies());
  return a;
}

Number total(const Dense& a) {
  Number sum = 0;
  for (const Number x : elements(a)) sum += x;
  return sum;
}

double norm(const Dense& a, NormKind kind) {
  const auto all = elements(a);
  if (std::any_of(all.begin(), all.end(), is_nan)) return not_a_number;
  if (kind == NormKind::infinity) return norm(transpose(a), NormKind::one);
  if (kind == NormKind::one || kind == NormKind::frobenius) {
    return static_cast<double>(
        residuals::matrix_norm(a, kind == NormKind::one ? Norm::one : Norm::frobenius));
  }
  double result = 0;
  for (const Number x : all)
    result = kind == NormKind::max ? std::max(result, magnitude(x)) : result + taxicab(x);
  return result;
}

Dense times_q(Side side, bool adjoined, const Dense& reflectors, const Dense& tau, const Dense& c) {
  if (side == Side::left) {
    return adjoint(times_q(Side::right, !adjoined, reflectors, tau, adjoint(c)));
  }
  const Dense v = triangle_of(reflectors, Triangle::lower, Diagonal::unit);
  return is_real(v) && is_real(tau) && is_real(c) ? reflect_rows<true>(c, v, tau, adjoined)
                                                  : reflect_rows<false>(c, v, tau, adjoined);
}

Elimination::Elimination(Dense a) : inverse(identity(a.rows(), a.rows())) {
  const Index n = a.rows();
  const double size = norm(a);
  for (Index k = 0; k < n; ++k) {
    Index pivot = k;
    for (Index i = k; i < n; ++i) pivot = taxicab(a(i, k)) > taxicab(a(pivot, k)) ? i : pivot;
    exchange_rows(a, k, pivot);
    exchange_rows(inverse, k, pivot);
    const std::vector<Number> column(&a(0, k), &a(0, k) + n);
    sign *= (pivot == k ? 1.0 : -1.0) * column[k] / magnitude(column[k]);
    log_abs += std::log(magnitude(column[k]));
    for (Dense* half : {&a, &inverse}) {
      for (Index j = 0; j < n; ++j) {
        const Number lead = (*half)(k, j) / column[k];
        for (Index i = 0; i < n; ++i) (*half)(i, j) -= column[i] * lead;
        (*half)(k, j) = lead;
      }
    }
  }
  if (n > 0) condition = size * norm(inverse);
}

}  // namespace plinalg::conformance
