// Dot products, largest elements and determinants. sweep.cuh maps them to threads.
#include "sweep.cuh"

namespace plinalg::gpu {
namespace {

template <class T>
struct DotProducts {
  struct Total {
    T value = 0;
    __device__ void merge(Total other) { value += other.value; }
  };
  Source<T> x, y;
  Scalars<T> results;

  __device__ Total gather(const WarpPlace& share) const {
    const Item<T> shape = x.memory[share.item];
    const auto left = x.of(share.item);
    const auto right = y.of(share.item);
    Total total;
    sweep(
        share, {shape.rows, shape.cols},
        [&](Index row, Index col) { return left(row, col) * right(row, col); },
        [&](T product, Index /*row*/, Index /*col*/) { total.value += product; });
    return total;
  }
  __device__ void finish(Index item, Total total) const { results.store(item, total.value); }
};

/// Each column that an item may have counts as an item of the reduction.
template <class T, class Sum>
struct ColumnSums {
  struct Total {
    Doubled<Sum> value = 0;
    __device__ void merge(Total other) { value += other.value; }
  };
  Source<T> a, b;
  BatchTable<Sum> sums;
  Index most_cols;
  bool of_squares;

  __device__ Total gather(const WarpPlace& share) const {
    const Index item = share.item / most_cols;
    const Index col = share.item % most_cols;
    const Item<T> shape = a.memory[item];
    const auto left = a.of(item);
    const auto right = b.of(item);
    Total total;
    sweep(
        share, {shape.rows, col < shape.cols ? 1 : 0},
        [&](Index row, Index /*col*/) {
          return convert<Doubled<T>>(left(row, col)) - convert<Doubled<T>>(right(row, col));
        },
        [&](Doubled<T> term, Index /*row*/, Index /*col*/) {
          total.value += convert<Doubled<Sum>>(of_squares ? conjugate(term) * term : term);
        });
    return total;
  }
  __device__ void finish(Index index, Total total) const {
    const Item<Sum> row = sums[index / most_cols];
    if (index % most_cols < row.cols) row(0, index % most_cols) = convert<Sum>(total.value);
  }
};

/// A NaN comes before every number, and an earlier position before a later one.
struct Peak {
  double size = -1;
  Index position = -1;

  __device__ void merge(Peak other) {
    const bool tie = size == other.size || (isnan(size) && isnan(other.size));
    if (tie ? other.position < position : other.size > size || isnan(other.size)) *this = other;
  }
};

template <class T>
struct Peaks {
  using Total = Peak;
  BatchTable<const T> vectors;
  Scalars<Index> results;

  __device__ Total gather(const WarpPlace& share) const {
    const Item<const T> x = vectors[share.item];
    Peak peak;
    sweep(
        share, {x.rows, x.cols}, [&](Index row, Index col) { return x(row, col); },
        [&](T element, Index row, Index col) {
          peak.merge({abs1(element), row + col});
        });
    return peak;
  }
  __device__ void finish(Index item, Peak peak) const { results.store(item, peak.position); }
};

template <class T>
struct Ranges {
  using Total = Largest;
  BatchTable<const T> matrices;
  Scalars<std::int32_t> status;
  double most;
  std::int32_t code;
  bool counts_infinity;

  __device__ Total gather(const WarpPlace& share) const {
    const Item<const T> a = matrices[share.item];
    Total total;
    const auto add = [&](double part) {
      if (counts_infinity || isfinite(part)) total.value = fmax(total.value, fabs(part));
    };
    sweep(
        share, {a.rows, a.cols}, [&](Index row, Index col) { return a(row, col); },
        [&](T element, Index /*row*/, Index /*col*/) {
          add(real_part(element));
          add(imaginary_part(element));
        });
    return total;
  }
  __device__ void finish(Index item, Total total) const {
    if (total.value > most && status[item] == backend::status::ok) status.store(item, code);
  }
};

/// A product as a mantissa and an exponent, which cannot overflow on the way.
struct ScaledProduct {
  Cx<double> mantissa = 1;
  Index exponent = 0;
  double log_abs = 0;

  __device__ void normalise() {
    const double size = fmax(fabs(mantissa.re), fabs(mantissa.im));
    const int shift = size > 0 && isfinite(size) ? ilogb(size) : 0;
    mantissa = {scalbn(mantissa.re, -shift), scalbn(mantissa.im, -shift)};
    exponent += shift;
  }
  __device__ void merge(const ScaledProduct& other) {
    mantissa *= other.mantissa;
    exponent += other.exponent;
    log_abs += other.log_abs;
    normalise();
  }
};

template <class T>
struct Determinants {
  using Total = ScaledProduct;
  Source<T> factors;
  Source<std::int32_t> pivots;
  Source<T> taus;
  bool is_lu;
  bool cholesky;
  Scalars<std::int32_t> status, outcome;
  Scalars<RealOf<T>> log_abs;
  Scalars<T> sign, value;

  __device__ Total gather(const WarpPlace& share) const {
    const auto factor = factors.of(share.item);
    const auto pivot = pivots.of(share.item);
    const auto tau = taus.of(share.item);
    Total total;
    for (Index i = share.thread(); i < factors.memory[share.item].rows; i += share.threads()) {
      const T entry = is_lu && pivot(i, 0) != i + 1 ? -factor(i, i) : factor(i, i);
      Total term{Cx<double>(real_part(entry), imaginary_part(entry))};
      term.log_abs = log(magnitude(term.mantissa));
      term.normalise();
      // The reflector I - tau v v^H has the determinant -tau / conj(tau), or 1 if tau is 0.
      const auto step = convert<Cx<double>>(tau(i, 0));
      if (step != Cx<double>(0)) term.mantissa *= -step / conjugate(step);
      total.merge(term);
    }
    return total;
  }

  __device__ void finish(Index item, Total total) const {
    if (cholesky) total.merge({conjugate(total.mantissa), total.exponent, total.log_abs});
    const std::int32_t code = status[item];
    if (code != backend::status::ok)
      total = {not_a_number<Cx<double>>(), 0, not_a_number<double>()};
    const bool is_zero = total.mantissa == Cx<double>(0);
    sign.store(item, is_zero ? T(0) : convert<T>(total.mantissa / magnitude(total.mantissa)));
    log_abs.store(item, total.log_abs);
    if (code > 0 && is_lu) total.mantissa = 0;
    const T product = from_parts<T>(scalbln(total.mantissa.re, total.exponent),
                                    scalbln(total.mantissa.im, total.exponent));
    const bool fails = outcome.memory.base != nullptr && value.memory.base != nullptr &&
                       code == backend::status::ok && !is_zero &&
                       (product == T(0) || !is_finite(product));
    value.store(item, fails ? not_a_number<T>() : product);
    outcome.store(item, fails ? backend::status::out_of_range : code);
  }
};

}  // namespace

void run(const ops::Dot& op, Index count, const Queue& queue) {
  const bool flip = lies_by_rows(op.x);
  with_device_element(op.x.type, [&]<class T>(Type<T>) {
    reduce(most_elements(op.x), count, queue,
           DotProducts<T>{Source<T>(flip ? op.x.t() : op.x), Source<T>(flip ? op.y.t() : op.y),
                          Scalars<T>(op.result)});
  });
}

void run(const ops::SumColumns& op, Index count, const Queue& queue) {
  const Shape most = op.a.largest();
  with_device_element(op.a.type, [&]<class T>(Type<T>) {
    const auto start = [&]<class Sum>(Type<Sum>) {
      reduce(most.rows, count * most.cols, queue,
             ColumnSums<T, Sum>{Source<T>(op.a), Source<T>(op.b), op.sums.as_table<Sum>(count),
                                most.cols, op.of_squares});
    };
    op.of_squares ? start(Type<RealOf<T>>{}) : start(Type<T>{});
  });
}

void run(const ops::Iamax& op, Index count, const Queue& queue) {
  with_device_element(op.x.type, [&]<class T>(Type<T>) {
    reduce(most_elements(op.x), count, queue,
           Peaks<T>{op.x.as_table<const T>(count), Scalars<Index>(op.result)});
  });
}

void run(const ops::CheckRange& op, Index count, const Queue& queue) {
  with_device_element(op.a.type, [&]<class T>(Type<T>) {
    reduce(most_elements(op.a), count, queue,
           Ranges<T>{(lies_by_rows(op.a) ? op.a.t() : op.a).as_table<const T>(count),
                     Scalars<std::int32_t>(op.status), op.most.number[0], op.code,
                     op.counts_infinity});
  });
}

void run(const ops::Determinant& op, Index count, const Queue& queue) {
  with_device_element(op.factor.type, [&]<class T>(Type<T>) {
    reduce(
        op.factor.largest().rows, count, queue,
        Determinants<T>{Source<T>(op.factor), Source<std::int32_t>(op.pivots), Source<T>(op.tau),
                        op.pivots.present(), !op.pivots.present() && !op.tau.present(),
                        Scalars<std::int32_t>(op.status), Scalars<std::int32_t>(op.outcome),
                        Scalars<RealOf<T>>(op.log_abs), Scalars<T>(op.sign), Scalars<T>(op.value)});
  });
}

}  // namespace plinalg::gpu
