// The operations that work out each element by a formula.
#include "elements.hpp"

namespace plinalg::cpu {
namespace {

using ops::Function;

template <class T>
void map(const ops::Map& op) {
  const Reader<T> a(op.a);
  const double parameter = op.parameter.number[0];
  if (gives_reals(op.function)) {
    return assign<Real<T>>(op.result, [&](Index row, Index col) {
      const T x = a(row, col);
      return op.function == Function::abs    ? std::abs(x)
             : op.function == Function::real ? std::real(x)
                                             : std::imag(x);
    });
  }
  assign<T>(op.result, [&](Index row, Index col) {
    const Wide<T> x = a(row, col);
    if (op.function == Function::exp) return static_cast<T>(std::exp(parameter * x));
    if (op.function == Function::log) return static_cast<T>(std::log(x));
    if (op.function == Function::sqrt) return static_cast<T>(std::sqrt(x));
    // The complex power knows no 0^0, and no negative power of 0.
    if (std::imag(x) == 0 && (!ComplexElement<T> || std::real(x) >= 0))
      return from_parts<T>(std::pow(std::real(x), parameter), 0);
    return static_cast<T>(std::pow(x, parameter));
  });
}

}  // namespace

template <>
void run(const ops::Map& op) {
  with_element(op.a.type, [&]<class T>(Type<T>) { map<T>(op); });
}

template <>
void run(const ops::Random& op) {
  with_storable(op.a.type, [&]<class T>(Type<T>) {
    assign<T>(op.a, [&](Index row, Index col) {
      const Index position = row + col * op.a.rows;
      if constexpr (ComplexElement<T>) {
        return T(op.numbers.at<Real<T>>(position, 0, true),
                 op.numbers.at<Real<T>>(position, 1, true));
      } else {
        return op.numbers.at<T>(position, 0, false);
      }
    });
  });
}

template <>
void run(const ops::Distances& op) {
  with_element(op.x.type, [&]<class T>(Type<T>) {
    constexpr int parts = ComplexElement<T> ? 2 : 1;
    const Reader<T> x(op.x);
    const Reader<T> y(op.y);
    const ops::Distances::Rule rule = op.rule();
    assign<Real<T>>(op.result, [&](Index i, Index j) {
      const double distance =
          ops::Distances::from_gaps(parts * op.x.cols, rule.is_squared(), [&](Index k) {
            const std::complex<double> gap =
                std::complex<double>(x(i, k / parts)) - std::complex<double>(y(j, k / parts));
            return k % parts == 0 ? gap.real() : gap.imag();
          });
      return static_cast<Real<T>>(rule(distance, i == j));
    });
  });
}

template <>
void run(const ops::Deviation& op) {
  with_element(op.squares.type, [&]<class T>(Type<T>) {
    assign<Real<T>>(op.result, [&](Index row, Index col) {
      return static_cast<Real<T>>(ops::Deviation::of(op.squares.as<Real<T>>()(row, col),
                                                     integer_at(op.rows), integer_at(op.cols),
                                                     integer_at(op.rank)));
    });
  });
}

}  // namespace plinalg::cpu
