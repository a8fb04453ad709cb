// The formulas of the element-wise operations. sweep.cuh maps them to threads.
#include "sweep.cuh"

namespace plinalg::gpu {
namespace {

template <class From, class To>
struct Converted {
  Source<From> a;

  __device__ auto of(Index item) const {
    return [read = a.of(item)](Index row, Index col) {
      const From x = read(row, col);
      return from_parts<To>(real_part(x), imaginary_part(x));
    };
  }
};

template <class T>
struct Filled {
  Scalars<T> value, diagonal;

  __device__ auto of(Index item) const {
    return [off = value[item], on = diagonal[item]](Index row, Index col) {
      return row == col ? on : off;
    };
  }
};

template <class T>
struct Sum {
  Scalars<T> alpha, beta;
  Source<T> a, b;

  __device__ auto of(Index item) const {
    return [s = alpha[item], t = beta[item], x = a.of(item), y = b.of(item)](Index row, Index col) {
      if (t == T(0)) return s == T(0) ? T(0) : s * x(row, col);
      return s == T(0) ? t * y(row, col) : s * x(row, col) + t * y(row, col);
    };
  }
};

template <class T, class Factor>
struct Product {
  Scalars<T> alpha;
  Source<T> a;
  Source<Factor> b;
  bool divide;

  __device__ auto of(Index item) const {
    return [this, s = alpha[item], x = a.of(item), y = b.of(item)](Index row, Index col) {
      const T result = divide ? x(row, col) / y(row, col) : x(row, col) * y(row, col);
      return s == T(1) ? result : s * result;
    };
  }
};

template <class T>
struct Selected {
  Source<RealOf<T>> x, y;
  Source<T> a, b;
  ops::Comparison comparison;

  __device__ auto of(Index item) const {
    return [this, left = x.of(item), right = y.of(item), first = a.of(item), second = b.of(item)](
               Index row, Index col) {
      return holds(left(row, col), comparison, right(row, col)) ? first(row, col)
                                                                : second(row, col);
    };
  }
};

template <class R>
struct Divisors {
  BatchTable<const R> values;
  BatchTable<const char> matrices;
  /// Negative for the default.
  double fraction;

  __device__ auto of(Index item) const {
    const Item<const char> a = matrices[item];
    const double cutoff = fraction >= 0
                              ? fraction
                              : ops::rank_cutoff(a.rows, a.cols, std::numeric_limits<R>::epsilon());
    return [cutoff, s = values[item]](Index i, Index /*col*/) {
      return s(i, 0) > cutoff * s(0, 0) ? s(i, 0) : std::numeric_limits<R>::infinity();
    };
  }
};

template <class T>
struct Poisoned {
  Scalars<std::int32_t> status;

  __device__ bool skips(Index item) const { return status[item] == backend::status::ok; }
  __device__ auto of(Index /*item*/) const {
    return [](Index /*row*/, Index /*col*/) { return not_a_number<T>(); };
  }
};

template <class T>
struct Trial {
  BatchTable<T> columns;
  Scalars<Index> peaks;
  ops::ProbeStep step;

  __device__ auto of(Index item) const {
    return [this, x = columns[item], peak = peaks[item]](Index i, Index /*col*/) -> T {
      const auto n = static_cast<RealOf<T>>(x.rows);
      if (step == ops::ProbeStep::uniform) return 1 / n;
      if (step == ops::ProbeStep::peak) return i == peak ? 1 : 0;
      if (step == ops::ProbeStep::signs) {
        const RealOf<T> size = magnitude(x(i, 0));
        return size > 0 && isfinite(size) ? x(i, 0) / size : T(1);
      }
      const RealOf<T> size = (1 + static_cast<RealOf<T>>(i) / (n > 1 ? n - 1 : 1)) * 2 / (3 * n);
      return i % 2 == 0 ? size : -size;
    };
  }
};

}  // namespace

void run(const ops::Copy& op, Index count, const Queue& queue) {
  with_storable(op.a.type, [&]<class From>(Type<From>) {
    with_storable(op.b.type, [&]<class To>(Type<To>) {
      constexpr bool floating = !std::integral<From> && !std::integral<To>;
      if constexpr (std::same_as<From, To> || (floating && (is_cx<To> || !is_cx<From>))) {
        assign<To>(op.b, count, queue, Converted<From, To>{Source<From>(op.a)}, op.part,
                   lies_by_rows(op.a));
      }
    });
  });
}

void run(const ops::Fill& op, Index count, const Queue& queue) {
  with_storable(op.a.type, [&]<class T>(Type<T>) {
    assign<T>(op.a, count, queue, Filled<T>{Scalars<T>(op.value), Scalars<T>(op.diagonal)});
  });
}

void run(const ops::Add& op, Index count, const Queue& queue) {
  with_device_element(op.c.type, [&]<class T>(Type<T>) {
    const Sum<T> sum{Scalars<T>(op.alpha), Scalars<T>(op.beta), Source<T>(op.a), Source<T>(op.b)};
    assign<T>(op.c, count, queue, sum, ops::Part::all, lies_by_rows(op.a) || lies_by_rows(op.b));
  });
}

void run(const ops::Multiply& op, Index count, const Queue& queue) {
  with_device_element(op.c.type, [&]<class T>(Type<T>) {
    const auto multiply_by = [&]<class Factor>(Type<Factor>) {
      const Product<T, Factor> product{Scalars<T>(op.alpha), Source<T>(op.a), Source<Factor>(op.b),
                                       op.divide};
      assign<T>(op.c, count, queue, product, ops::Part::all,
                lies_by_rows(op.a) || lies_by_rows(op.b));
    };
    is_complex(op.b.type) ? multiply_by(Type<T>{}) : multiply_by(Type<RealOf<T>>{});
  });
}

void run(const ops::Select& op, Index count, const Queue& queue) {
  with_device_element(op.c.type, [&]<class T>(Type<T>) {
    using Real = Source<RealOf<T>>;
    assign<T>(op.c, count, queue,
              Selected<T>{Real(op.x), Real(op.y), Source<T>(op.a), Source<T>(op.b), op.comparison});
  });
}

void run(const ops::DropValues& op, Index count, const Queue& queue) {
  with_device_element(op.values.type, [&]<class T>(Type<T>) {
    using R = RealOf<T>;
    assign<R>(op.divisors, count, queue,
              Divisors<R>{op.values.as_table<const R>(count), op.a.as_table<const char>(count),
                          op.fraction.present() ? op.fraction.number[0] : -1});
  });
}

void run(const ops::Poison& op, Index count, const Queue& queue) {
  with_device_element(op.a.type, [&]<class T>(Type<T>) {
    assign<T>(op.a, count, queue, Poisoned<T>{Scalars<std::int32_t>(op.status)});
  });
}

void run(const ops::Probe& op, Index count, const Queue& queue) {
  Operand peaks;
  if (op.step == ops::ProbeStep::peak) {
    peaks = scratch_matrices(queue, Device::glue_slot + 1, DType::i64, {1, 1}, count);
    run(ops::Iamax{op.x, peaks}, count, queue);
  }
  with_device_element(op.x.type, [&]<class T>(Type<T>) {
    assign<T>(op.x, count, queue,
              Trial<T>{op.x.as_table<T>(count), Scalars<Index>(peaks), op.step});
  });
}

}  // namespace plinalg::gpu
