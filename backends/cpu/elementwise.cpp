#include "elements.hpp"

namespace plinalg::cpu {

template <>
void run(const ops::Fill& op);

namespace {

template <class From, class To>
void copy(const ops::Copy& op) {
  const Reader<From> a(op.a);
  const Item<To> b = op.b.as<To>();
  const auto copy_element = [&](Index row, Index col) {
    b(row, col) = static_cast<To>(a(row, col));
  };
  if (op.part != ops::Part::all || op.a.row_stride == 1) {
    return for_each_element(op.b, op.part, copy_element);
  }
  // A transposition goes in bands of rows, whose cache lines last until the next column.
  constexpr Index band = 64;
  for (Index top = 0; top < b.rows; top += band) {
    for_each_element(op.b.block(top, 0, std::min(band, b.rows - top), b.cols), op.part,
                     [&](Index row, Index col) { copy_element(top + row, col); });
  }
}

template <class T, class Factor>
void multiply(const ops::Multiply& op) {
  const T alpha = scalar<T>(op.alpha);
  const Reader<T> a(op.a);
  const Reader<Factor> b(op.b);
  assign<T>(op.c, [&](Index row, Index col) {
    const T result = op.divide ? a(row, col) / b(row, col) : a(row, col) * b(row, col);
    return alpha == T(1) ? result : alpha * result;
  });
}

template <class T>
void probe(const ops::Probe& op) {
  const Item<T> x = op.x.as<T>();
  const auto n = static_cast<double>(x.rows);
  Index peak = 0;
  if (op.step == ops::ProbeStep::peak) {
    run(ops::Iamax{op.x, {.data = &peak, .kind = backend::OperandKind::memory}});
  }
  assign<T>(op.x, [&](Index i, Index /*col*/) -> T {
    if (op.step == ops::ProbeStep::uniform) return from_parts<T>(1 / n, 0);
    if (op.step == ops::ProbeStep::peak) return i == peak ? 1 : 0;
    if (op.step == ops::ProbeStep::signs) {
      const Real<T> size = std::abs(x(i, 0));
      return size > 0 && std::isfinite(size) ? x(i, 0) / size : T(1);
    }
    const double size = (1 + static_cast<double>(i) / std::max(n - 1, 1.0)) * 2 / (3 * n);
    return from_parts<T>(i % 2 == 0 ? size : -size, 0);
  });
}

void fill(const Operand& a, std::complex<double> value) {
  const Operand number = Operand::from_number(value, a.type);
  run(ops::Fill{number, number, in_memory_order(a)});
}

}  // namespace

void fill(const Operand& a, double value) { fill(a, std::complex<double>(value)); }

void fill_with_nan(const Operand& a) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  fill(a, {nan, nan});
}

template <>
void run(const ops::Copy& op) {
  with_storable(op.a.type, [&]<class From>(Type<From>) {
    with_storable(op.b.type, [&]<class To>(Type<To>) {
      if constexpr (std::same_as<From, To> || (Element<From> && ComplexElement<To>) ||
                    (RealElement<From> && RealElement<To>)) {
        copy<From, To>(op);
      }
    });
  });
}

template <>
void run(const ops::Fill& op) {
  with_storable(op.a.type, [&]<class T>(Type<T>) {
    const T value = scalar<T>(op.value);
    const T diagonal = scalar<T>(op.diagonal);
    assign<T>(op.a, [&](Index row, Index col) { return row == col ? diagonal : value; });
  });
}

template <>
void run(const ops::Add& op) {
  with_element(op.c.type, [&]<class T>(Type<T>) {
    const T alpha = scalar<T>(op.alpha);
    const T beta = scalar<T>(op.beta);
    const Reader<T> a(op.a);
    const Reader<T> b(op.b);
    assign<T>(op.c, [&](Index row, Index col) {
      if (beta == T(0)) return alpha == T(0) ? T(0) : alpha * a(row, col);
      return alpha == T(0) ? beta * b(row, col) : alpha * a(row, col) + beta * b(row, col);
    });
  });
}

template <>
void run(const ops::Multiply& op) {
  with_element(op.c.type, [&]<class T>(Type<T>) {
    is_complex(op.b.type) ? multiply<T, T>(op) : multiply<T, Real<T>>(op);
  });
}

template <>
void run(const ops::Select& op) {
  with_element(op.c.type, [&]<class T>(Type<T>) {
    const Reader<Real<T>> x(op.x);
    const Reader<Real<T>> y(op.y);
    const Reader<T> a(op.a);
    const Reader<T> b(op.b);
    assign<T>(op.c, [&](Index row, Index col) {
      return holds(x(row, col), op.comparison, y(row, col)) ? a(row, col) : b(row, col);
    });
  });
}

template <>
void run(const ops::DropValues& op) {
  with_element(op.values.type, [&]<class T>(Type<T>) {
    using Limits = std::numeric_limits<Real<T>>;
    const double fraction = op.fraction.present()
                                ? scalar<double>(op.fraction)
                                : ops::rank_cutoff(op.a.rows, op.a.cols, Limits::epsilon());
    const Reader<Real<T>> values(op.values);
    assign<Real<T>>(op.divisors, [&](Index i, Index /*col*/) {
      return values(i, 0) > fraction * values(0, 0) ? values(i, 0) : Limits::infinity();
    });
  });
}

template <>
void run(const ops::Poison& op) {
  if (scalar<std::int32_t>(op.status) != backend::status::ok) fill_with_nan(op.a);
}

template <>
void run(const ops::Laswp& op) {
  with_element(op.a.type, [&]<class T>(Type<T>) {
    const Item<T> a = op.a.as<T>();
    const Item<const std::int32_t> pivots = op.pivots.as<const std::int32_t>();
    for (Index col = 0; col < a.cols; ++col) {
      for (Index step = 0; step < pivots.rows; ++step) {
        const Index row = op.reverse ? pivots.rows - 1 - step : step;
        const Index other = Index{pivots(row, 0)} - 1;
        if (other >= 0 && other < a.rows) std::swap(a(row, col), a(other, col));
      }
    }
  });
}

template <>
void run(const ops::Probe& op) {
  with_element(op.x.type, [&]<class T>(Type<T>) { probe<T>(op); });
}

}  // namespace plinalg::cpu
