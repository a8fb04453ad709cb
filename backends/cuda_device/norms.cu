// Norms, the finiteness check and column scales. sweep.cuh maps them to threads, except that a
// batch's columns take a warp each. Sizes are summed in double precision.
#include "sweep.cuh"

namespace plinalg::gpu {
namespace {

/// Unlike hypot, it is NaN for an infinity beside a NaN.
template <class T>
__device__ double size_of_element(T x) {
  const double real = real_part(x);
  const double imaginary = imaginary_part(x);
  if constexpr (!is_cx<T>) return fabs(real);
  return isnan(real) || isnan(imaginary) ? not_a_number<double>() : hypot(real, imaginary);
}

struct RealSum {
  double value = 0;
  __device__ void merge(RealSum other) { value += other.value; }
};

// Each measure adds elements to a total, and turns that into the result.

struct SumOfSizes : RealSum {
  __device__ void add(auto x) { value += size_of_element(x); }
  __device__ double result() const { return value; }
};

struct SumOfParts : RealSum {
  __device__ void add(auto x) { value += fabs(double{real_part(x)}) + fabs(imaginary_part(x)); }
  __device__ double result() const { return value; }
};

struct LargestSize : Largest {
  __device__ void add(auto x) { merge({size_of_element(x)}); }
  __device__ double result() const { return value; }
};

template <class R>
struct PowerOfTwo : Largest {
  __device__ void add(auto x) { add_parts(x); }
  __device__ double result() const {
    constexpr double least = std::numeric_limits<R>::min();
    return isfinite(value) ? scalbn(1.0, ilogb(fmax(value, least))) : 1;
  }
};

/// Blue's method: squares are summed in three ranges, each scaled to be safe.
struct RootOfSquares {
  static constexpr double threshold = 0x1p480;
  static constexpr double scale = 0x1p600;
  double small = 0;
  double medium = 0;
  double large = 0;

  __device__ void add_part(double x) {
    if (fabs(x) > threshold) {
      large += (x * (1 / scale)) * (x * (1 / scale));
    } else if (fabs(x) < 1 / threshold) {
      small += (x * scale) * (x * scale);
    } else {
      medium += x * x;
    }
  }
  template <class T>
  __device__ void add(T x) {
    add_part(real_part(x));
    if constexpr (is_cx<T>) add_part(imaginary_part(x));
  }
  __device__ void merge(const RootOfSquares& other) {
    small += other.small;
    medium += other.medium;
    large += other.large;
  }
  __device__ double result() const {
    if (isnan(medium)) return medium;
    return hypot(sqrt(large) * scale, hypot(sqrt(medium), sqrt(small) / scale));
  }
};

template <class T, class Measure>
struct Measured {
  using Total = Measure;
  BatchTable<const T> matrices;

  __device__ Total gather(const WarpPlace& share) const {
    const Item<const T> a = matrices[share.item];
    Total total;
    sweep(
        share, {a.rows, a.cols}, [&](Index row, Index col) { return a(row, col); },
        [&](T x, Index /*row*/, Index /*col*/) { total.add(x); });
    return total;
  }
};

template <class T, class Measure>
struct WholeItems : Measured<T, Measure> {
  Scalars<RealOf<T>> results;
  __device__ void finish(Index item, Measure total) const { results.store(item, total.result()); }
};

struct Finiteness {
  std::int32_t status = backend::status::ok;

  __device__ void add(auto x) {
    if (!is_finite(x)) status = backend::status::not_finite;
  }
  __device__ void merge(Finiteness other) { status = min(status, other.status); }
};

template <class T>
struct FiniteItems : Measured<T, Finiteness> {
  Scalars<std::int32_t> status;
  bool keep_failures;

  __device__ void finish(Index item, Finiteness total) const {
    if (!keep_failures || status[item] == backend::status::ok) status.store(item, total.status);
  }
};

/// Measures every column. Writes each result, or the largest of an item, where there is a place.
template <class T, class Measure>
struct EachColumn {
  using Total = Largest;
  BatchTable<const T> matrices;
  BatchTable<RealOf<T>> per_column;
  Scalars<RealOf<T>> largest;

  __device__ Total gather(const WarpPlace& share) const {
    const Item<const T> a = matrices[share.item];
    Total most;
    for (Index col = share.warp; col < a.cols; col += share.warps) {
      Measure column;
      for (Index row = share.lane; row < a.rows; row += share.lanes) column.add(a(row, col));
      const double result = merge_lanes(column, share.lanes).result();
      if (share.lane != 0) continue;
      most.merge({result});
      if (per_column.base != nullptr) per_column[share.item](col, 0) = result;
    }
    return most;
  }
  __device__ void finish(Index item, Total total) const { largest.store(item, total.value); }
};

Operand in_memory_order(const Operand& a) { return lies_by_rows(a) ? a.t() : a; }

template <class T, class Measure>
void measure(const Operand& a, const Operand& results, Index count, const Queue& queue) {
  reduce(most_elements(a), count, queue,
         WholeItems<T, Measure>{{in_memory_order(a).as_table<const T>(count)},
                                Scalars<RealOf<T>>(results)});
}

/// The columns of a single matrix, as the items of a batch.
Operand columns_of(Operand a) {
  a.item_stride = a.col_stride;
  a.cols = 1;
  return a;
}

/// A warp per column would leave the GPU idle.
bool has_few_long_columns(const Operand& a, Index count) {
  return count == 1 && a.table == nullptr && a.rows > 1024 && a.rows >= a.cols;
}

template <class T, class Measure>
void measure_columns(const Operand& a, const Operand& per_column, const Operand& largest,
                     Index count, const Queue& queue) {
  reduce(most_elements(a), count, queue,
         EachColumn<T, Measure>{a.as_table<const T>(count), per_column.as_table<RealOf<T>>(count),
                                Scalars<RealOf<T>>(largest)});
}

template <class T>
void largest_column_sum(const Operand& a, const Operand& results, Index count, const Queue& queue) {
  if (!has_few_long_columns(a, count)) {
    return measure_columns<T, SumOfSizes>(a, {}, results, count, queue);
  }
  const Operand sums = scratch_matrices(queue, Device::glue_slot + 1, real_of(a.type), {1, a.cols});
  measure<T, SumOfSizes>(columns_of(a), columns_of(sums), a.cols, queue);
  measure<RealOf<T>, LargestSize>(sums, results, 1, queue);
}

}  // namespace

void run(const ops::Nrm& op, Index count, const Queue& queue) {
  with_device_element(op.a.type, [&]<class T>(Type<T>) {
    switch (op.kind) {
      case ops::NormKind::one:
        return largest_column_sum<T>(op.a, op.result, count, queue);
      case ops::NormKind::infinity:
        return largest_column_sum<T>(op.a.t(), op.result, count, queue);
      case ops::NormKind::frobenius:
        return measure<T, RootOfSquares>(op.a, op.result, count, queue);
      case ops::NormKind::max:
        return measure<T, LargestSize>(op.a, op.result, count, queue);
      case ops::NormKind::absolute_sum:
        return measure<T, SumOfParts>(op.a, op.result, count, queue);
    }
  });
}

void run(const ops::CheckFinite& op, Index count, const Queue& queue) {
  with_device_element(op.a.type, [&]<class T>(Type<T>) {
    reduce(most_elements(op.a), count, queue,
           FiniteItems<T>{{in_memory_order(op.a).as_table<const T>(count)},
                          Scalars<std::int32_t>(op.status),
                          op.merge});
  });
}

void run(const ops::ColumnScales& op, Index count, const Queue& queue) {
  with_device_element(op.a.type, [&]<class T>(Type<T>) {
    using Measure = PowerOfTwo<RealOf<T>>;
    if (has_few_long_columns(op.a, count)) {
      const Operand scales = columns_of(op.scales.item(0).t());
      return measure<T, Measure>(columns_of(op.a), scales, op.a.cols, queue);
    }
    measure_columns<T, Measure>(op.a, op.scales, {}, count, queue);
  });
}

}  // namespace plinalg::gpu
