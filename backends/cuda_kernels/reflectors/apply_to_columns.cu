// Multiplies a few columns by Q, one reflector at a time. A block keeps a column in its registers,
// and fetches each reflector while it sums over the one before.
#include "../block_sums.cuh"
#include "panel.cuh"

namespace plinalg::kernels::reflectors {
namespace {

constexpr int rows_per_thread = 4;

template <class T>
struct ColumnsJob {
  BatchTable<const T> factors, taus;
  BatchTable<T> targets;
  /// No target has more.
  unsigned cols;
  bool adjoint, conjugated;
};

/// A thread's entries of a reflector.
template <class T>
struct ReflectorPart {
  T v[rows_per_thread];
  T tau;
};

template <class T>
__global__ void __launch_bounds__(most_threads)
    reflect_each_column(Members members, const __grid_constant__ ColumnsJob<T> job) {
  using Sum = solvers::Accumulator<T>;
  __shared__ Sum posts[2][most_threads / warp_size];
  const Index item = members[blockIdx.x / job.cols];
  const Item<T> c = job.targets[item];
  const Item<const T> v = job.factors[item];
  const Item<const T> taus = job.taus[item];
  const Index col = blockIdx.x % job.cols;
  const auto count = static_cast<int>(taus.rows);
  if (col >= c.cols || count == 0) return;

  const auto for_rows = [&](auto visit) {
#pragma unroll
    for (int i = 0; i < rows_per_thread; ++i)
      visit(i, solvers::thread_index() + i * solvers::thread_count());
  };
  const auto fetch = [&](int step) {
    const int j = job.adjoint ? step : count - 1 - step;
    ReflectorPart<T> part{.tau = conjugate(taus(j, 0), job.adjoint)};
    for_rows([&](int i, int row) {
      part.v[i] = row > j && row < c.rows ? v(row, j) : T(row == j ? 1 : 0);
    });
    return part;
  };
  // A reflection passes through twice a column's length, which may overflow.
  constexpr gpu::RealOf<Sum> margin = sizeof(Sum) == sizeof(T) ? 8 : 1;
  Sum x[rows_per_thread];
  for_rows([&](int i, int row) {
    x[i] = row < c.rows ? conjugate(gpu::convert<Sum>(c(row, col)), job.conjugated) * (1 / margin)
                        : Sum(0);
  });
  ReflectorPart<T> next = fetch(0);
#pragma unroll 1
  for (int step = 0; step < count; ++step) {
    const ReflectorPart<T> part = next;
    next = fetch(min(step + 1, count - 1));
    Sum dot = 0;
    for_rows([&](int i, int /*row*/) { dot += conjugate(gpu::convert<Sum>(part.v[i])) * x[i]; });
    const Sum weight = gpu::convert<Sum>(part.tau) * sum_over_block(dot, posts[step % 2]);
    for_rows([&](int i, int /*row*/) {
      x[i] = solvers::minus_product(x[i], gpu::convert<Sum>(part.v[i]), weight);
    });
  }
  for_rows([&](int i, int row) {
    if (row < c.rows) c(row, col) = gpu::convert<T>(conjugate(x[i] * margin, job.conjugated));
  });
}

}  // namespace

bool launch_on_few_columns(const ops::Ormqr& op, const Members& members, cudaStream_t stream) {
  constexpr Index most_cols = 4;
  const bool left = op.side == Side::left;
  const backend::Operand target = left ? op.c : op.c.t();
  const Index rows = std::min(members.extent, target.largest().rows);
  const Index cols = target.largest().cols;
  if (cols > most_cols || rows > Index{rows_per_thread} * most_threads) return false;
  gpu::with_device_element(op.c.type, [&]<class T>(Type<T>) {
    const ColumnsJob<T> job{
        op.factor.as_table<const T>(0), op.tau.as_table<const T>(0), target.as_table<T>(0),
        static_cast<unsigned>(cols),    op.adjoint == left,          !left};
    const Index warps = std::max<Index>(gpu::ceil_div(rows, rows_per_thread * warp_size), 1);
    kernels::launch(reflect_each_column<T>, members.count * cols, warps * warp_size, 0, stream,
                    members, job);
  });
  return true;
}

}  // namespace plinalg::kernels::reflectors
