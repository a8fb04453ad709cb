// Larger systems. One kernel copies each item, with its rows scaled, into a slot of scratch memory.
// The in-place LU works there, and a last kernel reads its verdict off the slot. A few columns of B
// lie in the slot too, beside the probes, so that the kernel which factors solves for all of them.
#include "systems.cuh"

namespace plinalg::kernels::drivers {
namespace {

using gpu::warp_size;

constexpr int slot_threads = 128;
constexpr int slot_warps = slot_threads / warp_size;

/// Where the parts of a slot begin, in bytes, for items of up to `rows` rows.
struct SlotLayout {
  SlotLayout(DType type, int most_rows)
      : rows(most_rows),
        columns(size_of(type) * rows * rows),
        pivots(columns + size_of(type) * rows * solvers::narrow_columns),
        exponents(pivots + Index{sizeof(int)} * rows),
        end(gpu::round_up(exponents + Index{sizeof(int)} * rows, 128)) {}

  Index rows, columns, pivots, exponents, end;
};

template <class T>
struct Slots {
  struct Slot {
    Item<T> factors, columns;
    std::int32_t* pivots;
    int* exponents;
  };

  __device__ Slot of(Index member, Index n) const {
    char* slot = first + member * at.end;
    return {{reinterpret_cast<T*>(slot), n, n, 1, at.rows},
            {reinterpret_cast<T*>(slot + at.columns), n, held + probes, 1, at.rows},
            reinterpret_cast<std::int32_t*>(slot + at.pivots),
            reinterpret_cast<int*>(slot + at.exponents)};
  }

  char* first;
  Index* slot_of_item;
  SlotLayout at;
  /// The columns of B that lie in the slot: all, or none.
  int held;
  int probes;
};

/// A warp takes eight rows, four columns at a time, which uses whole sectors whichever way A lies.
template <class T>
__global__ void __launch_bounds__(slot_threads)
    fill_slots(const __grid_constant__ SystemJob<T> job, Members members,
               const __grid_constant__ Slots<T> slots) {
  using Real = RealOf<T>;
  const Index item = members[blockIdx.x];
  const Item<const T> a = job.a[item];
  const Item<const T> b = job.b[item];
  const Item<T> x = job.x[item];
  const auto n = static_cast<int>(a.rows);
  const auto slot = slots.of(blockIdx.x, n);
  if (threadIdx.x == 0) slots.slot_of_item[item] = blockIdx.x;
  const int first_col = solvers::lane_index() / 8;
  for (int top = 8 * static_cast<int>(threadIdx.x / warp_size); top < n; top += 8 * slot_warps) {
    const int row = top + solvers::lane_index() % 8;
    const int length = row < n ? n : 0;
    const T* __restrict__ source = &a(row < n ? row : 0, 0);
    unsigned bits = 0;
#pragma unroll 8
    for (int col = first_col; col < length; col += 4) {
      bits = max(bits, size_bits(source[col * a.col_stride]));
    }
    bits = max(bits, shuffle_xor(bits, 8));
    bits = max(bits, shuffle_xor(bits, 16));
    if (row >= n) continue;
    const int exponent = Exponents<Real>::of(bits);
    const Real scale = Exponents<Real>::is_safe(exponent) ? Exponents<Real>::power(-exponent)
                                                          : gpu::not_a_number<Real>();
    slot.exponents[row] = exponent;
    T* __restrict__ target = &slot.factors(row, 0);
#pragma unroll 8
    for (int col = first_col; col < n; col += 4) {
      target[col * slots.at.rows] = conjugate(source[col * a.col_stride], job.a.conjugated) * scale;
    }
    for (int col = first_col; col < slot.columns.cols; col += 4) {
      slot.columns(row, col) = col < slots.held && col < x.cols
                                   ? job.right_side(b, row, col) * scale
                                   : probe<T>(row, col);
    }
    for (int col = first_col; slots.held == 0 && col < x.cols; col += 4) {
      x(row, col) = job.right_side(b, row, col) * scale;
    }
  }
}

template <class T>
__global__ void __launch_bounds__(slot_threads)
    judge_slots(const __grid_constant__ SystemJob<T> job, Members members,
                const __grid_constant__ Slots<T> slots) {
  using Real = RealOf<T>;
  const Index item = members[blockIdx.x];
  const Item<T> x = job.x[item];
  const auto n = static_cast<int>(job.a[item].rows);
  const auto slot = slots.of(blockIdx.x, n);
  const auto warp = static_cast<int>(threadIdx.x / warp_size);
  const int lane = solvers::lane_index();

  unsigned grown = 0;
  for (int row = lane; row < n; row += warp_size) {
#pragma unroll 8
    for (int col = row - lane + warp; col < n; col += slot_warps) {
      if (col >= row) grown = max(grown, size_bits(slot.factors(row, col)));
    }
  }
  bool is_plain = grown <= size_bits(static_cast<Real>(ops::most_growth(n)));
  for (int col = warp; col < x.cols; col += slot_warps) {
    for (int row = lane; row < n; row += warp_size) {
      if (slots.held > 0) x(row, col) = slot.columns(row, col);
      is_plain = is_plain && gpu::is_finite(x(row, col));
    }
  }
  // The probes of an item that has failed are NaN.
  for (int col = slots.held + warp; col < slot.columns.cols; col += slot_warps) {
    Real stretch = 0;
    for (int row = lane; row < n; row += warp_size) stretch += gpu::abs1(slot.columns(row, col));
    stretch = group_sum(stretch);
    is_plain = is_plain && stretch <= job.most_stretch(n);
  }
  is_plain = __syncthreads_and(is_plain) != 0;
  if (warp != 0) return;
  ScaledProduct<T> determinant;
  if (job.wants_determinant) {
    for (int row = lane; row < n; row += warp_size) {
      const auto pivot = gpu::convert<gpu::Doubled<T>>(slot.factors(row, row));
      determinant.multiply(slot.pivots[row] == row + 1 ? pivot : -pivot, slot.exponents[row]);
    }
    determinant.template merge_lanes<warp_size>();
  }
  if (lane == 0) job.report(item, is_plain, determinant);
}

/// A part of every slot, as a batch with A's rows.
class SlotBatch {
 public:
  SlotBatch(const Operand& a, const Scratch& scratch, const SlotLayout& at, Index offset,
            DType type, std::optional<Index> cols)
      : operand_{.data = static_cast<char*>(scratch.slots) + offset,
                 .table = &table_,
                 .type = type,
                 .kind = backend::OperandKind::memory,
                 .location = Location::device} {
    const PerItemIndex rows = a.as_table<const char>(0).layouts.rows;
    table_.sides = {a.height(), cols ? backend::Length(*cols) : a.height()};
    table_.device = {.starts = scratch.slot_of_item,
                     .step = at.end,
                     .rows = rows,
                     .cols = cols ? PerItemIndex{nullptr, *cols} : rows,
                     .row_stride = {nullptr, 1},
                     .col_stride = {nullptr, at.rows}};
  }
  SlotBatch(const SlotBatch&) = delete;
  SlotBatch& operator=(const SlotBatch&) = delete;
  ~SlotBatch() = default;

  operator const Operand&() const { return operand_; }

 private:
  backend::ShapeTable table_;
  Operand operand_;
};

}  // namespace

Index blocked_bytes(DType type, int rows) { return SlotLayout(type, rows).end; }

void launch_blocked(const Systems& systems, int rows, const Members& members, Index count,
                    Scratch scratch, const gpu::Queue& queue) {
  const Operand& a = systems.a;
  const SlotLayout at(a.type, static_cast<int>(std::min<Index>(rows, a.largest().rows)));
  gpu::with_device_element(a.type, [&]<class T>(Type<T>) {
    const auto cols = static_cast<int>(systems.x.largest().cols);
    const int held = cols + least_probes<T> <= solvers::narrow_columns ? cols : 0;
    const Slots<T> slots{static_cast<char*>(scratch.slots), scratch.slot_of_item, at, held,
                         least_probes<T>};
    const SystemJob<T> job(systems);
    launch(fill_slots<T>, members.count, slot_threads, 0, queue.stream, job, members, slots);

    const SlotBatch factors(a, scratch, at, 0, a.type, {});
    const SlotBatch columns(a, scratch, at, at.columns, a.type, held + slots.probes);
    const SlotBatch pivots(a, scratch, at, at.pivots, DType::i32, 1);
    solvers::Solve solve{.a = factors,
                         .b = columns,
                         .pivots = pivots,
                         .status = systems.status,
                         .sweeps = solvers::lu_sweeps(false, false)};
    solvers::launch_lu(solve, {rows}, members, count, queue);
    if (held < cols) {
      solve.b = systems.x;
      solvers::launch_solve(solve, {rows, cols > solvers::narrow_columns}, members, queue.stream);
    }
    launch(judge_slots<T>, members.count, slot_threads, 0, queue.stream, job, members, slots);
  });
}

}  // namespace plinalg::kernels::drivers
