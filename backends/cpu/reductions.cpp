#include <bit>
#include <functional>
#include <vector>

#include "libraries.hpp"

namespace plinalg::cpu {
namespace {

/// Of a sum of squares.
constexpr double safe_from_underflow = 1e-270;

/// Unlike std::abs, it is NaN for an infinity beside a NaN.
template <class T>
double magnitude(T x) {
  if constexpr (RealElement<T>) return std::abs(x);
  const double real = std::real(x);
  const double imaginary = std::imag(x);
  const double square = real * real + imaginary * imaginary;
  // Only near the ends of the range is the much slower `std::hypot` needed.
  const bool is_safe = square > safe_from_underflow && square < HUGE_VAL;
  return is_safe || x == T(0) || is_nan(x) ? std::sqrt(square) : std::hypot(real, imaginary);
}

/// The largest of some sizes, or NaN if one is. Their bits are in the same order, with NaN on top,
/// and are much quicker to compare.
template <class R>
class LargestSize {
 public:
  // The compiler drops a `std::abs` of a square root, though a NaN may carry a sign through that.
  void add(R x) {
    bits_ = std::max(bits_, std::bit_cast<Bits>(x) & std::numeric_limits<Bits>::max());
  }
  void add(std::complex<R> x) {
    add(x.real());
    add(x.imag());
  }
  [[nodiscard]] R value() const { return std::bit_cast<R>(bits_); }

 private:
  using Bits = std::conditional_t<sizeof(R) == sizeof(std::int32_t), std::int32_t, std::int64_t>;
  Bits bits_ = 0;
};

/// Folds `step(result, element)` over the stored elements, from zero.
template <class T, class Step>
double fold(const Operand& operand, Step step) {
  const Operand ordered = in_memory_order(operand);
  const Item<const T> a = ordered.as<const T>();
  double result = 0;
  for_each_element(ordered, ops::Part::all,
                   [&](Index row, Index col) { result = step(result, a(row, col)); });
  return result;
}

/// Of `measure(element)`, which for a complex result is its larger part.
template <class T, class Measure = std::identity>
double largest_in(const Operand& operand, Measure measure = {}) {
  const Operand ordered = in_memory_order(operand);
  const Item<const T> a = ordered.as<const T>();
  LargestSize<Real<std::decay_t<std::invoke_result_t<Measure, T>>>> largest;
  for_each_element(ordered, ops::Part::all,
                   [&](Index row, Index col) { largest.add(measure(a(row, col))); });
  return largest.value();
}

/// Gives `finish(col, total)` what `add(total, element)` has gathered from each column. Rows that
/// lie together in memory are walked in bands.
template <class Total, class T, class Add, class Finish>
void for_each_column(const Item<const T>& a, Add add, Finish finish) {
  constexpr Index band = 64;
  if (a.row_stride <= a.col_stride) {
    for (Index col = 0; col < a.cols; ++col) {
      Total total{};
      for (Index row = 0; row < a.rows; ++row) add(total, a(row, col));
      finish(col, total);
    }
    return;
  }
  for (Index left = 0; left < a.cols; left += band) {
    const Index count = std::min(band, a.cols - left);
    std::array<Total, band> totals{};
    for (Index row = 0; row < a.rows; ++row) {
      for (Index i = 0; i < count; ++i) add(totals[i], a(row, left + i));
    }
    for (Index i = 0; i < count; ++i) finish(left + i, totals[i]);
  }
}

template <class T>
double frobenius_norm(const Operand& a) {
  const auto squares = [&](auto scale) {
    return fold<T>(a, [&](double sum, T x) {
      const Wide<T> y = scale(Wide<T>(x));
      return sum + std::real(y) * std::real(y) + std::imag(y) * std::imag(y);
    });
  };
  const double plain = squares([](Wide<T> x) { return x; });
  if (std::isfinite(plain) && plain > safe_from_underflow) return std::sqrt(plain);
  const double most = largest_in<T>(a);
  if (most == 0 || !std::isfinite(most)) return most;
  return most * std::sqrt(squares([&](Wide<T> x) { return x / most; }));
}

template <class T>
double largest_column_sum(const Operand& operand) {
  if (operand.empty()) return 0;
  LargestSize<double> largest;
  for_each_column<double>(
      operand.as<const T>(), [](double& sum, T x) { sum += magnitude(x); },
      [&](Index /*col*/, double sum) { largest.add(sum); });
  return largest.value();
}

template <class T>
double norm(const Operand& a, ops::NormKind kind) {
  if (kind == ops::NormKind::one) return largest_column_sum<T>(a);
  if (kind == ops::NormKind::infinity) return largest_column_sum<T>(a.t());
  if (kind == ops::NormKind::frobenius) return frobenius_norm<T>(a);
  if (kind == ops::NormKind::max) return largest_in<T>(a, [](T x) { return magnitude(x); });
  return fold<T>(a, [](double sum, T x) { return sum + abs1(Wide<T>(x)); });
}

template <class T>
T dot(const Operand& x, const Operand& y) {
  const bool contiguous = x.cols == 1 && x.row_stride == 1 && !y.is_number() && y.row_stride == 1;
  if constexpr (RealElement<T>) {
    if (contiguous && x.rows <= std::numeric_limits<blasint>::max()) {
      return pick<T>(cblas_sdot, cblas_ddot, 0, 0)(x.rows, data<T>(x), 1, data<T>(y), 1);
    }
  }
  const Reader<T> left(x);
  const Reader<T> right(y);
  Wide<T> sum = 0;
  for_each_element(x, ops::Part::all, [&](Index row, Index col) {
    sum += Wide<T>(left(row, col)) * Wide<T>(right(row, col));
  });
  return static_cast<T>(sum);
}

template <class T>
Index position_of_largest(const Operand& x) {
  const Item<const T> column = (x.cols == 1 ? x : x.t()).as<const T>();
  Index best = x.empty() ? -1 : 0;
  for (Index i = 0; i < x.elements(); ++i) {
    if (is_nan(column(i, 0))) return i;
    if (abs1(column(i, 0)) > abs1(column(best, 0))) best = i;
  }
  return best;
}

template <class T>
Wide<T> times_power_of_two(Wide<T> x, Index exponent) {
  return from_parts<Wide<T>>(std::scalbln(std::real(x), exponent),
                             std::scalbln(std::imag(x), exponent));
}

template <class T>
void determinant(const ops::Determinant& op) {
  const Reader<T> factor(op.factor);
  const Reader<std::int32_t> pivots(op.pivots);
  const Reader<T> tau(op.tau);
  // The product is kept as a mantissa and an exponent, so that it cannot overflow on the way.
  Wide<T> mantissa = 1;
  Index exponent = 0;
  const auto normalised = [&](Wide<T> x) {
    const double size = std::max(std::abs(std::real(x)), std::abs(std::imag(x)));
    const int shift = size > 0 && std::isfinite(size) ? std::ilogb(size) : 0;
    exponent += shift;
    return times_power_of_two<T>(x, -shift);
  };
  double log_abs = 0;
  for (Index i = 0; i < op.factor.rows; ++i) {
    Wide<T> entry = factor(i, i);
    // The reflector I - tau v v^H has the determinant -tau / conj(tau), or 1 if tau is 0.
    if (const Wide<T> step = tau(i, 0); step != 0.0) entry *= -step / conjugate(step);
    const bool swapped = op.pivots.present() && pivots(i, 0) != i + 1;
    mantissa = normalised(mantissa * normalised(swapped ? -entry : entry));
    log_abs += std::log(std::abs(entry));
  }
  if (!op.pivots.present() && !op.tau.present()) {
    mantissa = std::norm(mantissa);
    exponent *= 2;
    log_abs *= 2;
  }
  store<Real<T>>(op.log_abs, static_cast<Real<T>>(log_abs));
  store<T>(op.sign, mantissa == 0.0 ? T(0) : static_cast<T>(mantissa / std::abs(mantissa)));
  const auto value = static_cast<T>(times_power_of_two<T>(mantissa, exponent));
  store<T>(op.value, value);
  if (op.outcome.present() && op.value.present() && mantissa != 0.0 &&
      (value == T(0) || !is_finite(value))) {
    fill_with_nan(op.value);
    store<std::int32_t>(op.outcome, backend::status::out_of_range);
  }
}

}  // namespace

bool all_finite(const Operand& operand, ops::Part part) {
  return with_element(operand.type, [&]<class T>(Type<T>) {
    const Item<const T> a = operand.as<const T>();
    bool finite = true;
    for_each_element(operand, part, [&](Index row, Index col) {
      const bool real = ComplexElement<T> && row == col && part != ops::Part::all;
      finite &= real ? is_finite(std::real(a(row, col))) : is_finite(a(row, col));
    });
    return finite;
  });
}

template <>
void run(const ops::Dot& op) {
  with_element(op.x.type, [&]<class T>(Type<T>) { store<T>(op.result, dot<T>(op.x, op.y)); });
}

template <>
void run(const ops::SumColumns& op) {
  with_element(op.a.type, [&]<class T>(Type<T>) {
    const Reader<T> a(op.a);
    const Reader<T> b(op.b);
    std::vector<Wide<T>> sums(op.a.cols);
    const auto add = [&](Index row, Index col) {
      const Wide<T> term = Wide<T>(a(row, col)) - Wide<T>(b(row, col));
      sums[col] += op.of_squares ? std::norm(term) : term;
    };
    if (op.a.col_stride < op.a.row_stride) {
      for_each_element(op.a.t(), ops::Part::all, [&](Index col, Index row) { add(row, col); });
    } else {
      for_each_element(op.a, ops::Part::all, add);
    }
    with_element(op.sums.type, [&]<class Sum>(Type<Sum>) {
      assign<Sum>(op.sums, [&](Index /*row*/, Index col) {
        return from_parts<Sum>(std::real(sums[col]), std::imag(sums[col]));
      });
    });
  });
}

template <>
void run(const ops::Nrm& op) {
  with_element(op.a.type, [&]<class T>(Type<T>) {
    store<Real<T>>(op.result, static_cast<Real<T>>(norm<T>(op.a, op.kind)));
  });
}

template <>
void run(const ops::Iamax& op) {
  with_element(op.x.type,
               [&]<class T>(Type<T>) { store<Index>(op.result, position_of_largest<T>(op.x)); });
}

template <>
void run(const ops::CheckFinite& op) {
  if (op.merge && scalar<std::int32_t>(op.status) != backend::status::ok) return;
  const bool finite = all_finite(in_memory_order(op.a));
  store<std::int32_t>(op.status, finite ? backend::status::ok : backend::status::not_finite);
}

template <>
void run(const ops::CheckRange& op) {
  if (scalar<std::int32_t>(op.status) != backend::status::ok) return;
  const auto counted = [&](double part) {
    return op.counts_infinity || std::isfinite(part) ? std::abs(part) : 0;
  };
  const double largest = with_element(op.a.type, [&]<class T>(Type<T>) {
    return fold<T>(op.a, [&](double most, T x) {
      return std::fmax(most, std::fmax(counted(std::real(x)), counted(std::imag(x))));
    });
  });
  if (largest > scalar<double>(op.most)) store<std::int32_t>(op.status, op.code);
}

template <>
void run(const ops::ColumnScales& op) {
  with_element(op.a.type, [&]<class T>(Type<T>) {
    const Item<Real<T>> scales = op.scales.as<Real<T>>();
    using Largest = LargestSize<Real<T>>;
    for_each_column<Largest>(
        op.a.as<const T>(), [](Largest& largest, T x) { largest.add(x); },
        [&](Index col, Largest largest) {
          largest.add(std::numeric_limits<Real<T>>::min());
          const Real<T> most = largest.value();
          scales(col, 0) = std::isfinite(most) ? std::ldexp(Real<T>(1), std::ilogb(most)) : 1;
        });
  });
}

template <>
void run(const ops::Determinant& op) {
  const auto status = scalar<std::int32_t>(op.status);
  store<std::int32_t>(op.outcome, status);
  if (status == backend::status::ok) {
    return with_element(op.factor.type, [&]<class T>(Type<T>) { determinant<T>(op); });
  }
  for (const Operand& output : {op.log_abs, op.sign, op.value}) fill_with_nan(output);
  if (status > 0 && op.pivots.present()) fill(op.value, 0);
}

}  // namespace plinalg::cpu
