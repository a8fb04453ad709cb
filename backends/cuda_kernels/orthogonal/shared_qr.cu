// Householder QR of complex items in shared memory, with one or a few neighbouring threads to a
// column. Each finds the step's reflector for itself, while it multiplies the pivot column with its
// own, and the reflectors are scaled only at the end. So a step needs one barrier.
#include "shared_qr.cuh"

#include "../reflectors/reflector.cuh"
#include "../solvers/elements.cuh"
#include "../trailing.hpp"
#include "team.cuh"

namespace plinalg::kernels::orthogonal {
namespace {

/// Every function is for the whole block to call.
template <class T>
class SharedColumn {
 public:
  using Real = gpu::RealOf<T>;

  __device__ SharedColumn(const Team& team, Local<T> a, int parts)
      : a_(a), parts_(parts), part_(team.lane & (parts - 1)), col_(team.lane / parts) {}

  /// Makes the column as large as its squares allow. Gives whether it is finite.
  __device__ bool scale() {
    int bits = 0;
    for_rows(0, length(), [&](int row) {
      bits = max(bits, max(exponent_bits(own(row).re), exponent_bits(own(row).im)));
    });
    bits = across_parts(bits, [](int x, int y) { return max(x, y); });
    const Pair<Real> scales = column_scale_and_inverse<Real>(bits);
    scale_ = scales.first;
    for_rows(0, length(), [&](int row) { own(row) = own(row) * scales.second; });
    return is_finite_exponent<Real>(bits);
  }

  /// Applies the reflector that clears column k, or keeps it if that is this column.
  __device__ __forceinline__ void reflect(int k) {
    const int end = k < a_.rows && col_ >= k ? length() : 0;
    if (!in_any_team(end > 0)) return;
    const T* const pivot = &a_(0, k);
    const T alpha = end > 0 ? pivot[k] : T(0);
    const T head = end > 0 ? own(k) : T(0);
    Real tail = 0;
    T dot = 0;
    for_rows(k + 1, end, [&](int row) {
      const T x = pivot[row];
      tail = fma(x.re, x.re, fma(x.im, x.im, tail));
      dot = solvers::minus_product(dot, -gpu::conjugate(x), own(row));
    });
    const auto plus = [](auto x, auto y) { return x + y; };
    const reflectors::Reflector<T> reflector(alpha, across_parts(tail, plus));
    dot = across_parts(dot, plus);
    __syncwarp();
    if (end == 0) return;
    if (col_ == k) {
      kept_ = reflector;
      return;
    }
    const T weight = gpu::conjugate(reflector.tau) * (head + gpu::conjugate(reflector.scale) * dot);
    if (part_ == 0) own(k) = head - weight;
    const T factor = reflector.scale * weight;
    const T* const from = pivot + k + 1 + part_;
    T* const to = &own(k + 1 + part_);
    in_fours(
        (end - k - 2 - part_ + parts_) >> (__ffs(parts_) - 1),
        [&](int i) { return solvers::minus_product(to[i * parts_], from[i * parts_], factor); },
        [&](int i, T element) { to[i * parts_] = element; });
  }

  /// Leaves the column as LAPACK has it.
  __device__ void finish(T* taus) const {
    for_rows(0, length(), [&](int row) {
      const T of_r = row == col_ ? T(kept_.beta) : own(row);
      own(row) = row <= col_ ? of_r * scale_ : own(row) * kept_.scale;
    });
    if (part_ == 0 && col_ < length()) taus[col_] = kept_.tau;
  }

 private:
  /// It is 0 for a thread without a column.
  __device__ int length() const { return col_ < a_.cols ? a_.rows : 0; }
  __device__ T& own(int row) const { return a_.data[col_ * a_.col_stride + row]; }

  template <class Visit>
  __device__ __forceinline__ void for_rows(int first, int end, Visit visit) const {
#pragma unroll 4
    for (int row = first + part_; row < end; row += parts_) visit(row);
  }

  template <class Value, class Combine>
  __device__ Value across_parts(Value value, Combine combine) const {
#pragma unroll 1
    for (int step = 1; step < parts_; step *= 2) value = combine(value, shuffle_xor(value, step));
    return value;
  }

  Local<T> a_;
  int parts_;
  int part_;
  int col_;
  Real scale_ = 1;
  reflectors::Reflector<T> kept_{0, 0};
};

template <class T>
__global__ void __launch_bounds__(SharedQrPlan::most_threads)
    shared_qr_kernel(Members members, SharedQrPlan plan, BatchTable<T> matrices, BatchTable<T> taus,
                     gpu::Scalars<std::int32_t> statuses) {
  const Team team(members, plan.lanes, blockIdx.x);
  Item<T> given = matrices[team.item];
  if (!team.has_item || given.rows <= 0 || given.cols <= 0) given.rows = given.cols = 0;
  const Local<T> a{products::dynamic_shared_memory<T>() + team.index * plan.elements,
                   static_cast<int>(given.rows), static_cast<int>(given.cols), 1, plan.ld};
  for_each_entry(team, given, [&](const T& entry, int row, int col) {
    products::start_copy(true, &a(row, col), &entry, true);
  });
  if (team.has_item && team.leads()) statuses.store(team.item, backend::status::ok);
  products::await_copies();
  team.sync();

  SharedColumn<T> column(team, a, plan.parts);
  if (!column.scale()) statuses.store(team.item, backend::status::not_finite);
  team.sync();
#pragma unroll 1
  for (int k = 0; in_any_team(k < min(a.rows, a.cols)); ++k) {
    column.reflect(k);
    team.sync();
  }
  column.finish(taus[team.item].data);
  team.sync();
  for_each_entry(team, given, [&](T& entry, int row, int col) { entry = a(row, col); });
}

}  // namespace

void launch_shared_qr(const ops::Geqrf& op, const SharedQrPlan& plan, const Members& members,
                      cudaStream_t stream) {
  with_real(real_of(op.a.type), [&]<class Real>(Type<Real>) {
    using T = gpu::Cx<Real>;
    const int teams = std::max(gpu::warp_size / plan.lanes, 1);
    launch(shared_qr_kernel<T>, gpu::ceil_div(members.count, teams), teams * plan.lanes,
           sizeof(T) * teams * plan.elements, stream, members, plan,
           trailing(op.a.as_table<T>(0), plan.leading, plan.leading),
           trailing(op.tau.as_table<T>(0), plan.leading, 0), gpu::Scalars<std::int32_t>(op.status));
  });
}

}  // namespace plinalg::kernels::orthogonal
