// What is worked out from eigenvalues and singular values: their functions, and where to cut them.
#include "sweep.cuh"

namespace plinalg::gpu {
namespace {

template <class R>
struct MappedValues {
  struct Total {
    std::int32_t code = backend::status::ok;
    __device__ void merge(Total other) { code = min(code, other.code); }
  };

  __device__ Total gather(const WarpPlace& place) const {
    const Item<const R> w = values[place.item];
    Total total;
    for (Index i = place.thread(); i < w.rows; i += place.threads()) {
      const auto [value, code] =
          function(w(i, 0), w(0, 0), w(w.rows - 1, 0), w.rows, std::numeric_limits<R>::epsilon());
      results[place.item](i, 0) = static_cast<R>(value);
      total.merge({code});
    }
    return total;
  }
  __device__ void finish(Index item, Total total) const {
    if (status[item] == backend::status::ok) status.store(item, total.code);
  }

  BatchTable<const R> values;
  BatchTable<R> results;
  Scalars<std::int32_t> status;
  ops::ValueFunction function;
};

template <class R>
struct Truncation {
  /// How many of an item's values lie above the threshold.
  __device__ int count_above(Index item, double threshold) const {
    int low = 0;
    for (auto high = static_cast<int>(values.rows); low < high;) {
      const int middle = (low + high) / 2;
      if (values(middle, item) > threshold) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  __device__ double largest(Index item) const {
    return values.rows > 0 ? fmax(double{values(0, item)}, 0.0) : 0;
  }

  __device__ void cut(Index item, int rank) const {
    double squares = 0;
    for (Index i = values.rows - 1; i >= rank; --i)
      squares += double{values(i, item)} * values(i, item);
    ranks(item, 0) = rank;
    discarded(item, 0) = static_cast<R>(squares);
  }

  Item<const R> values;
  const Index* starts;
  Item<std::int32_t> ranks;
  Item<R> discarded;
  double cutoff;
  Index budget, group_length;
};

template <class R>
__global__ void truncate_items(Truncation<R> job) {
  const Index item = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (item >= job.values.cols) return;
  job.cut(item, static_cast<int>(
                    min(job.budget, Index{job.count_above(item, job.cutoff * job.largest(item))})));
}

/// A block per group bisects, bit by bit, for the least threshold that keeps within the budget.
template <class R>
__global__ void __launch_bounds__(1024) truncate_groups(Truncation<R> job) {
  __shared__ unsigned long long post;
  const Index first =
      job.starts != nullptr ? job.starts[blockIdx.x] : blockIdx.x * job.group_length;
  const Index end = blockIdx.x + 1 == gridDim.x ? job.values.cols
                    : job.starts != nullptr     ? job.starts[blockIdx.x + 1]
                                                : first + job.group_length;
  // Sums and maxima of integers do not depend on their order.
  const auto gather = [&](auto of_item, bool is_sum) {
    unsigned long long own = 0;
    for (Index item = first + threadIdx.x; item < end; item += blockDim.x) {
      const auto term = static_cast<unsigned long long>(of_item(item));
      own = is_sum ? own + term : max(own, term);
    }
    __syncthreads();
    if (threadIdx.x == 0) post = 0;
    __syncthreads();
    if (own > 0) is_sum ? atomicAdd(&post, own) : atomicMax(&post, own);
    __syncthreads();
    return static_cast<Index>(post);
  };
  const auto kept_above = [&](Index bits) {
    return gather([&](Index item) { return job.count_above(item, __longlong_as_double(bits)); },
                  true);
  };
  Index high = gather([&](Index item) { return __double_as_longlong(job.largest(item)); }, false);
  Index low = __double_as_longlong(fmin(job.cutoff, 1.0) * __longlong_as_double(high));
  const bool exceeds = kept_above(low) > job.budget;
  while (exceeds && low < high) {
    const Index middle = low + (high - low) / 2;
    if (kept_above(middle) > job.budget) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  Index spare = exceeds ? job.budget - kept_above(low) : 0;
  for (Index item = first + threadIdx.x; item < end; item += blockDim.x) {
    job.cut(item, job.count_above(item, __longlong_as_double(low)));
  }
  __syncthreads();
  // Values that equal the threshold take what is left, in the items' order.
  for (Index item = first; threadIdx.x == 0 && spare > 0 && item < end; ++item) {
    const int rank = job.ranks(item, 0);
    const auto more = static_cast<int>(
        min(spare, Index{job.count_above(item, __longlong_as_double(low - 1)) - rank}));
    if (more > 0) job.cut(item, rank + more);
    spare -= more;
  }
}

template <class Function>
void with_real(DType type, Function function) {
  is_single(type) ? function(Type<float>{}) : function(Type<double>{});
}

}  // namespace

void run(const ops::MapValues& op, Index count, const Queue& queue) {
  with_real(op.values.type, [&]<class R>(Type<R>) {
    // A power costs as much as many elements of another reduction.
    reduce(16 * op.values.largest().rows, count, queue,
           MappedValues<R>{op.values.as_table<const R>(count), op.results.as_table<R>(count),
                           Scalars<std::int32_t>(op.status), op.function()});
  });
}

void run(const ops::Truncate& op, Index count, const Queue& queue) {
  for (Index i = 0; i < count; ++i) {
    const ops::Truncate one = ops::item_of(op, i);
    const Index items = one.values.cols;
    if (items == 0) continue;
    with_real(op.values.type, [&]<class R>(Type<R>) {
      const Truncation<R> job{one.values.as<const R>(),
                              static_cast<const Index*>(one.starts.data),
                              one.ranks.as<std::int32_t>(),
                              one.discarded.as<R>(),
                              one.cutoff.number[0],
                              one.budget,
                              one.group_length};
      if (!one.starts.present() && one.group_length == 1) {
        return truncate_items<<<ceil_div(items, sweep_threads), sweep_threads, 0, queue.stream>>>(
            job);
      }
      const Index groups =
          one.starts.present() ? one.starts.rows : ceil_div(items, one.group_length);
      const Index threads =
          std::min<Index>(round_up<Index>(ceil_div(items, groups), warp_size), 1024);
      truncate_groups<<<groups, threads, 0, queue.stream>>>(job);
    });
  }
  check_launch("launching a truncation");
}

}  // namespace plinalg::gpu
