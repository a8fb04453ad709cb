// Dot products, the largest element and determinants. sweep.cuh maps them to threads.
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
  bool cholesky;
  Scalars<std::int32_t> status;
  Scalars<RealOf<T>> log_abs;
  Scalars<T> sign, value;

  __device__ Total gather(const WarpPlace& share) const {
    const auto factor = factors.of(share.item);
    const auto pivot = pivots.of(share.item);
    Total total;
    for (Index i = share.thread(); i < factors.memory[share.item].rows; i += share.threads()) {
      const T entry = !cholesky && pivot(i, 0) != i + 1 ? -factor(i, i) : factor(i, i);
      Total term{Cx<double>(real_part(entry), imaginary_part(entry))};
      term.log_abs = log(magnitude(term.mantissa));
      term.normalise();
      total.merge(term);
    }
    return total;
  }

  __device__ void finish(Index item, Total total) const {
    if (cholesky) total.merge({conjugate(total.mantissa), total.exponent, total.log_abs});
    const std::int32_t code = status[item];
    if (code != backend::status::ok)
      total = {not_a_number<Cx<double>>(), 0, not_a_number<double>()};
    const Cx<double> unit = total.mantissa / magnitude(total.mantissa);
    if (code > 0 && !cholesky) total.mantissa = 0;
    log_abs.store(item, total.log_abs);
    sign.store(item, from_parts<T>(unit.re, unit.im));
    value.store(item, from_parts<T>(scalbln(total.mantissa.re, total.exponent),
                                    scalbln(total.mantissa.im, total.exponent)));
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

void run(const ops::Iamax& op, Index count, const Queue& queue) {
  with_device_element(op.x.type, [&]<class T>(Type<T>) {
    reduce(most_elements(op.x), count, queue,
           Peaks<T>{op.x.as_table<const T>(count), Scalars<Index>(op.result)});
  });
}

void run(const ops::Determinant& op, Index count, const Queue& queue) {
  with_device_element(op.factor.type, [&]<class T>(Type<T>) {
    reduce(
        op.factor.largest().rows, count, queue,
        Determinants<T>{Source<T>(op.factor), Source<std::int32_t>(op.pivots), !op.pivots.present(),
                        Scalars<std::int32_t>(op.status), Scalars<RealOf<T>>(op.log_abs),
                        Scalars<T>(op.sign), Scalars<T>(op.value)});
  });
}

}  // namespace plinalg::gpu
