// Sums by index, without atomics, so that their bits never change. CUB's stable sort brings the
// terms of each sum together, and each sum then has one owner.
#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "sweep.cuh"

namespace plinalg::gpu {
namespace {

constexpr int block_threads = 256;

template <class Work>
__global__ void __launch_bounds__(block_threads)
    visit_indices(Index count, const __grid_constant__ Work work) {
  const Index stride = Index{gridDim.x} * block_threads;
  for (Index i = Index{blockIdx.x} * block_threads + threadIdx.x; i < count; i += stride) work(i);
}

template <class Work>
void for_each_index(Index count, const Queue& queue, const Work& work) {
  if (count == 0) return;
  const auto blocks =
      static_cast<unsigned>(std::min<Index>(ceil_div(count, block_threads), 1 << 20));
  visit_indices<<<blocks, block_threads, 0, queue.stream>>>(count, work);
  check_launch("launching a sum by index");
}

/// Keys, each with the number of its term.
struct Keys {
  std::uint64_t* keys;
  std::int32_t* terms;
  Index count;

  __device__ void set(Index term, Index key) const {
    keys[term] = key;
    terms[term] = static_cast<std::int32_t>(term);
  }
  /// For sorted keys, how many are below this one.
  __device__ Index below(std::uint64_t key) const {
    Index first = 0;
    for (Index end = count; first < end;) {
      const Index middle = (first + end) / 2;
      keys[middle] < key ? first = middle + 1 : end = middle;
    }
    return first;
  }
};

/// Sorts the keys from 0 to `most` that `make(unsorted)` queues.
template <class Make>
Keys sort_keys(Index count, Index most, const Queue& queue, Make make) {
  if (count > std::numeric_limits<std::int32_t>::max())
    throw std::length_error("it has 2^31 terms or more; split it into several calls");
  auto* keys = queue.workspace<std::uint64_t>(3 * count, Device::glue_slot + 1);
  auto* terms = reinterpret_cast<std::int32_t*>(keys + 2 * count);
  const Keys unsorted{keys, terms, count};
  const Keys sorted{keys + count, terms + count, count};
  if (count == 0) return sorted;
  make(unsorted);
  std::size_t bytes = 0;
  const auto sort = [&](void* workspace) {
    check(
        cub::DeviceRadixSort::SortPairs(
            workspace, bytes, unsorted.keys, sorted.keys, unsorted.terms, sorted.terms,
            static_cast<int>(count), 0,
            static_cast<int>(std::bit_width(static_cast<std::uint64_t>(most) | 1U)), queue.stream),
        "sorting indices");
  };
  sort(nullptr);
  sort(queue.device.workspace(bytes, queue.lane, Device::glue_slot));
  return sorted;
}

struct KeyPlaces {
  Keys keys;
  const Index* places;
  Index end;

  __device__ void operator()(Index i) const {
    keys.set(i, places[i] >= 0 && places[i] < end ? places[i] : end);
  }
};

/// A sum's owner would take too long over a long run, so whole chunks of one key are added up
/// first, side by side.
template <class T>
struct RunSums {
  static constexpr Index chunk = 128;

  Keys sorted;
  Item<const T> values;
  bool conjugated;
  Doubled<T>* partials;

  __device__ Doubled<T> value(Index place, Index col) const {
    return conjugate(convert<Doubled<T>>(values(sorted.terms[place], col)), conjugated);
  }
  __device__ bool starts_even_chunk(Index place) const {
    return place % chunk == 0 && place + chunk <= sorted.count &&
           sorted.keys[place] == sorted.keys[place + chunk - 1];
  }

  /// For a chunk and a column.
  __device__ void operator()(Index index) const {
    const Index first = index / values.cols * chunk;
    if (!starts_even_chunk(first)) return;
    Doubled<T> sum = 0;
#pragma unroll 8
    for (Index place = first; place < first + chunk; ++place)
      sum += value(place, index % values.cols);
    partials[index] = sum;
  }
};

template <class T>
struct AddRuns {
  RunSums<T> runs;
  Item<T> table;
  Index end;

  /// For a sorted term and a column. The first of each run owns its sum.
  __device__ void operator()(Index index) const {
    const Index cols = runs.values.cols;
    const Index col = index % cols;
    Index place = index / cols;
    const auto key = static_cast<Index>(runs.sorted.keys[place]);
    if (key == end || (place > 0 && runs.sorted.keys[place - 1] == key)) return;
    Doubled<T> sum = 0;
    while (place < runs.sorted.count && runs.sorted.keys[place] == key) {
      const bool is_summed = runs.starts_even_chunk(place);
      sum += is_summed ? runs.partials[place / runs.chunk * cols + col] : runs.value(place, col);
      place += is_summed ? runs.chunk : 1;
    }
    T& element = table(key % table.rows, key / table.rows + col);
    element = convert<T>(convert<Doubled<T>>(element) + sum);
  }
};

struct KeyTargets {
  Keys keys;
  Integers targets;
  ops::GroupTerms::Rule rule;
  Index* codes;

  __device__ void operator()(Index term) const {
    const Index target = targets.of(0)(term, 0);
    const Index key = rule(term, target);
    keys.set(term, key);
    codes[term] = key < rule.count ? 0 : ops::CheckIndices::code_of(target);
  }
};

struct ListRuns {
  Keys sorted;
  std::int32_t* order;
  Item<Index> runs;

  /// For a sorted term, and for a target.
  __device__ void operator()(Index i) const {
    if (i < sorted.count) order[i] = sorted.terms[i];
    if (i >= runs.rows) return;
    const Index first = runs(i, 0) = sorted.below(i);
    runs(i, 1) = sorted.below(i + 1) - first;
  }
};

template <class T>
struct TermSums {
  const T* terms;
  ops::SumTerms::Rule rule;
  Integers firsts, lengths;
  Scalars<T> betas;
  BatchTable<T> outputs;
  /// A block's threads are `lanes` elements wide. `slices` of those rows share the terms of an
  /// item, which `blocks` blocks share by elements.
  int lanes, slices;
  Index blocks;
};

template <class T>
__global__ void __launch_bounds__(block_threads)
    sum_terms(const __grid_constant__ TermSums<T> job) {
  __shared__ Doubled<T> posts[block_threads];
  const auto own = static_cast<int>(threadIdx.x);
  const int slice = own / job.lanes % job.slices;
  const int team = job.lanes * job.slices;
  const Index item = blockIdx.x / job.blocks * (block_threads / team) + own / team;
  const bool exists = item < job.outputs.count;
  const Item<T> c = job.outputs[exists ? item : 0];
  const Index elements = exists ? c.rows * c.cols : 0;
  const Index first = exists ? job.firsts[item] : 0;
  const Index end = exists ? first + job.lengths[item] : 0;
  Index element = blockIdx.x % job.blocks * job.lanes + own % job.lanes;
  // With slices there is one turn, so that every thread meets the barrier.
  do {
    Doubled<T> sum = 0;
#pragma unroll 4
    for (Index place = first + slice; element < elements && place < end; place += job.slices)
      sum += convert<Doubled<T>>(job.terms[job.rule.start_of(place) + element]);
    if (job.slices > 1) {
      posts[own] = sum;
      __syncthreads();
      for (int other = 1; slice == 0 && other < job.slices; ++other)
        sum += posts[own + other * job.lanes];
    }
    if (slice != 0 || element >= elements) return;
    T& stored = c(element % c.rows, element / c.rows);
    const T beta = job.betas[item];
    if (!(beta == T(0))) sum += convert<Doubled<T>>(beta) * convert<Doubled<T>>(stored);
    stored = convert<T>(sum);
    element += job.blocks * job.lanes;
  } while (element < elements);
}

}  // namespace

void run(const ops::AddRows& op, Index /*count*/, const Queue& queue) {
  const Index end = op.end_of_places();
  if (op.values.empty() || end == 0) return;
  const Keys sorted = sort_keys(op.values.rows, end, queue, [&](const Keys& keys) {
    for_each_index(keys.count, queue,
                   KeyPlaces{keys, static_cast<const Index*>(op.places.data), end});
  });
  with_device_element(op.table.type, [&]<class T>(Type<T>) {
    const Index partials = sorted.count / RunSums<T>::chunk * op.values.cols;
    const RunSums<T> runs{sorted, op.values.as<const T>(), op.values.conjugated,
                          queue.workspace<Doubled<T>>(partials, Device::glue_slot)};
    for_each_index(partials, queue, runs);
    for_each_index(op.values.elements(), queue, AddRuns<T>{runs, op.table.as<T>(), end});
  });
}

void run(const ops::GroupTerms& op, Index /*count*/, const Queue& queue) {
  const Keys sorted = sort_keys(op.targets.rows, op.runs.rows, queue, [&](const Keys& keys) {
    for_each_index(
        keys.count, queue,
        KeyTargets{keys, Integers(op.targets), op.rule(), static_cast<Index*>(op.codes.data)});
  });
  for_each_index(std::max(sorted.count, op.runs.rows), queue,
                 ListRuns{sorted, static_cast<std::int32_t*>(op.order.data), op.runs.as<Index>()});
}

void run(const ops::SumTerms& op, Index count, const Queue& queue) {
  const Index elements = most_elements(op.c);
  if (elements == 0) return;
  const auto power_of_two = [](Index wanted, Index most) {
    return static_cast<int>(
        std::bit_ceil(static_cast<std::uint64_t>(std::clamp<Index>(wanted, 1, most))));
  };
  // Terms are shared only while the elements alone would not fill the GPU.
  constexpr Index enough_threads = 1 << 18;
  const Index useful = std::min(op.term_count / count / 8, enough_threads / (count * elements));
  const int lanes = power_of_two(elements, useful > 1 ? warp_size : block_threads);
  const int slices = power_of_two(useful, block_threads / lanes);
  const Index blocks = std::min(ceil_div(elements, lanes),
                                slices > 1 ? elements : ceil_div(enough_threads / 8, count));
  with_device_element(op.c.type, [&]<class T>(Type<T>) {
    const TermSums<T> job{static_cast<const T*>(op.terms.data),
                          op.rule(),
                          Integers(op.first),
                          Integers(op.length),
                          Scalars<T>(op.beta),
                          op.c.as_table<T>(count),
                          lanes,
                          slices,
                          blocks};
    const auto grid =
        static_cast<unsigned>(ceil_div(count, block_threads / (lanes * slices)) * blocks);
    sum_terms<<<grid, block_threads, 0, queue.stream>>>(job);
  });
  check_launch("launching a sum of terms");
}

}  // namespace plinalg::gpu
