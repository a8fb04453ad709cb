// Cholesky of up to 32 rows in registers. Of N rows, lane i of a group of N / 2 holds rows i and
// i + N / 2: the short row is nearly free, and each value read from shared memory, through which
// the pivot column is broadcast, serves two rows. Items are padded to N with the identity.
#include "cholesky.cuh"

namespace plinalg::kernels::solvers {
namespace {

template <class T, int N>
class RowPair {
 public:
  using Real = RealOf<T>;
  static constexpr int lanes = N / 2;

  /// Returns whether this lane's elements are finite.
  __device__ bool load(View<T> a, int n) {
    bool finite = true;
    for_each_element(a, [&](T& element, const T& stored, int row, int col) {
      element = row < n && col <= row ? stored : T(row == col ? 1 : 0);
    });
    for_each_element(a, [&](T& element, const T& /*stored*/, int row, int col) {
      if (row == col) element = gpu::real_part(element);
      finite &= gpu::is_finite(element);
    });
    return finite;
  }

  /// Returns the first column whose pivot is not positive, or 0. `posts` has room for two columns.
  __device__ int factor(T* posts) {
    int failed_column = 0;
#pragma unroll
    for (int j = 0; j < N; ++j) {
      T* column = posts + j % 2 * N;
      for_each_row(j, [&](int half) { column[row(half)] = conjugate(rows_[half][j]); });
      __syncwarp();
      const Real pivot = gpu::real_part(packed_element(column, j));
      if (!(pivot > 0) && failed_column == 0) failed_column = j + 1;
      const Real inverse = inverse_root(pivot);
      if (row(j / lanes) == j) {
        pivots_[j / lanes] = pivot;
        inverses_[j / lanes] = inverse;
      }
      T factors[2];
      for_each_row(j, [&](int half) {
        rows_[half][j] = rows_[half][j] * inverse;
        factors[half] = rows_[half][j] * inverse;
      });
#pragma unroll
      for (int col = j + 1; col < N; ++col) {
        const T above = packed_element(column, col);
        for_each_row(col, [&](int half) {
          rows_[half][col] = minus_product(rows_[half][col], factors[half], above);
        });
      }
    }
    return failed_column;
  }

  __device__ void store(View<T> a, int n) {
    const Real roots[2] = {root_from_inverse(pivots_[0], inverses_[0]),
                           root_from_inverse(pivots_[1], inverses_[1])};
    for_each_element(a, [&](T& element, T& stored, int row, int col) {
      if (row < n && col <= row) stored = row == col ? T(roots[col / lanes]) : element;
    });
  }

  __device__ Real logdet() const { return group_sum<lanes>(log(pivots_[0]) + log(pivots_[1])); }

  /// Replaces this lane's two entries of a right-hand side with those of the solution.
  __device__ void solve(T (&x)[2]) const {
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const T known = shuffle(x[j / lanes] * inverses_[j / lanes], j % lanes, lanes);
      for_each_row(j, [&](int half) {
        if (row(half) == j) x[half] = known;
        if (row(half) > j) x[half] = minus_product(x[half], rows_[half][j], known);
      });
    }
#pragma unroll
    for (int j = N - 1; j >= 0; --j) {
      T sum = 0;
      for_each_row(j, [&](int half) {
        if (row(half) > j) sum = minus_product(sum, conjugate(rows_[half][j]), x[half]);
      });
      sum = group_sum<lanes>(sum);
      if (row(j / lanes) == j) x[j / lanes] = (x[j / lanes] + sum) * inverses_[j / lanes];
    }
  }

  __device__ static int row(int half) { return lane_index() % lanes + half * lanes; }

 private:
  /// Visits the rows that reach column `col`.
  template <class Visit>
  __device__ static void for_each_row(int col, Visit visit) {
    if (col < lanes) visit(0);
    visit(1);
  }

  template <class Visit>
  __device__ void for_each_element(View<T> a, Visit visit) {
    View<T> stored[2] = {a.from(row(0), 0), a.from(row(1), 0)};
#pragma unroll
    for (int col = 0; col < N; ++col) {
      for_each_row(col, [&](int half) {
        visit(rows_[half][col], *stored[half], row(half), col);
        stored[half] = stored[half].from(0, 1);
      });
    }
  }

  T rows_[2][N];
  Real pivots_[2] = {1, 1};
  Real inverses_[2] = {1, 1};
};

template <int Lanes, class T>
__device__ void prefetch_lower(const Item<T>& a) {
  const auto fetch = [&](Index row, Index col) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(&a(row, col)));
  };
  for (Index col = lane_index() % Lanes; col < a.cols; col += Lanes) {
    for (Index row = a.rows - 1; row >= col; row -= 64 / sizeof(T)) fetch(row, col);
  }
}

template <class T, int N>
__global__ void __launch_bounds__(group_kernel_threads, N == 32 ? 2 : 4)
    cholesky_in_groups(CholeskyJob<T> job, Members members) {
  constexpr int lanes = N / 2;
  // The extra pack staggers the groups over the banks.
  __shared__ Pack<T> posts[group_kernel_threads / lanes][2 * N / Pack<T>::size + 1];
  const GroupItem<lanes> item(members);
  const Item<T> a = item.of(job.a);
  const int n = static_cast<int>(a.rows);

  RowPair<T, N> rows;
  const bool finite = group_ballot<lanes>(!rows.load(view_of(a), n)) == 0;
  if constexpr (N == 32) {
    // So few warps fit that they cannot hide each other's loads. The next ones find theirs in L2.
    constexpr Index ahead = 1024;
    const Index later = (Index{blockIdx.x} * group_kernel_threads + threadIdx.x) / lanes + ahead;
    if (later < members.count) prefetch_lower<lanes>(job.a[members[later]]);
  }
  const std::int32_t status = status_of(finite, rows.factor(posts[threadIdx.x / lanes]->values));
  rows.store(view_of(a), n);
  const RealOf<T> logdet = job.wants_logdet() ? rows.logdet() : 0;
  if (item.present && rows.row(0) == 0) job.report(item.index, status, logdet);

  if (job.b.base == nullptr) return;
  const Item<T> b = item.of(job.b);
  for (int col = 0; __any_sync(all_lanes, col < b.cols); ++col) {
    const int length = col < b.cols ? n : 0;
    T x[2];
    for (int half = 0; half < 2; ++half) {
      const int row = rows.row(half);
      x[half] = row < length ? conjugate(b(row, col), job.a.conjugated) : T(0);
    }
    rows.solve(x);
    for (int half = 0; half < 2; ++half) {
      const T value = status == 0 ? conjugate(x[half], job.a.conjugated) : gpu::not_a_number<T>();
      if (rows.row(half) < length) b(rows.row(half), col) = value;
    }
  }
}

}  // namespace

bool launch_small_cholesky(const Solve& solve, const Operand& logdet, SizeClass size,
                           const Members& members, cudaStream_t stream) {
  return gpu::with_device_element(solve.a.type, [&]<class T>(Type<T>) {
    const CholeskyJob<T> job(solve, !size.wide, logdet);
    constexpr int most = gpu::is_cx<T> ? 8 : 32;
    return launch_if_small<most, 4, 8, 16, 32>(size, members, [&](auto rows) {
      launch_groups<rows() / 2>(cholesky_in_groups<T, rows()>, job, members, stream);
    });
  });
}

}  // namespace plinalg::kernels::solvers
