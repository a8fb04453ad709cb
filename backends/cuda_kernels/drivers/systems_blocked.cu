// Larger systems, with a block each. It factors its item, with the rows scaled, into a slot of
// scratch memory, and reads its verdict off the slot. A few columns of B lie in the slot too,
// beside the probes. More are solved for in the LU's panel. If a few large items would leave the
// GPU idle, a second kernel shares their columns among many blocks, and a third judges them.
#include "../solvers/lu_blocked.cuh"
#include "systems.cuh"

namespace plinalg::kernels::drivers {
namespace {

using gpu::warp_size;
using solvers::warp_count;

enum class SolvedIn { slot, panel, second_kernel };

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
  SolvedIn solved_in;
};

/// NaN for a row that is out of range.
template <class T>
__device__ RealOf<T> row_scale(int exponent) {
  return ExponentsOf<T>::is_safe(exponent) ? ExponentsOf<T>::power(-exponent)
                                           : gpu::not_a_number<RealOf<T>>();
}

/// Finds the rows' scales and fills the right-hand sides, with a thread per row.
template <class T>
__device__ __forceinline__ void start_slot(const SystemJob<T>& job, Index item,
                                           const Slots<T>& slots, RealOf<T>* scales) {
  const Item<const T> a = job.a[item];
  const auto n = static_cast<int>(a.rows);
  const int row = solvers::thread_index();
  if (row == 0) slots.slot_of_item[item] = blockIdx.x;
  if (row >= n) return;
  const unsigned bits = largest_in_row(a, row);
  const Item<const T> b = job.b[item];
  const Item<T> x = job.x[item];
  const auto slot = slots.of(blockIdx.x, n);
  slot.exponents[row] = ExponentsOf<T>::of(bits);
  const RealOf<T> scale = scales[row] = row_scale<T>(ExponentsOf<T>::of(bits));
#pragma unroll 1
  for (int col = 0; col < slot.columns.cols; ++col) {
    slot.columns(row, col) =
        col < slots.held && col < x.cols ? job.right_side(b, row, col) * scale : probe<T>(row, col);
  }
  for (int col = 0; slots.solved_in == SolvedIn::second_kernel && col < x.cols; ++col) {
    x(row, col) = job.right_side(b, row, col) * scale;
  }
}

/// A with its rows scaled. It is sound if its factors have not grown.
template <class T>
struct ScaledRows {
  __device__ solvers::View<T> source(solvers::View<T> /*factors*/) const {
    const solvers::View<const T> a = solvers::view_of(matrices[members[blockIdx.x]]);
    return {a.address, a.row_stride, a.col_stride};
  }
  __device__ void load(T& element, int row) const {
    element = conjugate(element, matrices.conjugated) * scales[row];
  }
  __device__ void store(T element) { largest = max(largest, size_bits(element)); }
  [[nodiscard]] __device__ bool is_sound() const {
    const Index n = matrices[members[blockIdx.x]].rows;
    return largest <= size_bits(static_cast<RealOf<T>>(ops::most_growth(n)));
  }

  const BatchTable<const T>& matrices;
  const Members& members;
  const RealOf<T>* scales;
  unsigned largest = 0;
};

/// `is_plain` starts false if this thread has already found the solution not finite.
template <class T>
__device__ __forceinline__ void judge_slot(const SystemJob<T>& job, Index item,
                                           const Slots<T>& slots, bool is_plain = true) {
  using Real = RealOf<T>;
  const Item<T> x = job.x[item];
  const auto n = static_cast<int>(job.a[item].rows);
  const auto slot = slots.of(blockIdx.x, n);
  const auto warp = static_cast<int>(threadIdx.x / warp_size);
  const int lane = solvers::lane_index();

  for (int col = warp; slots.solved_in != SolvedIn::panel && col < x.cols; col += warp_count()) {
    for (int row = lane; row < n; row += warp_size) {
      if (slots.held > 0) x(row, col) = slot.columns(row, col);
      is_plain = is_plain && gpu::is_finite(x(row, col));
    }
  }
  // The probes of an item that has failed are NaN.
  for (int col = slots.held + warp; col < slot.columns.cols; col += warp_count()) {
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

template <class T>
struct ItemsOfSlot {
  __device__ ScaledRows<T> input() const { return rows; }
  __device__ auto slot() const { return slots.of(blockIdx.x, n); }
  __device__ Item<T> a() const { return slot().factors; }
  __device__ Item<T> b() const { return slot().columns; }
  __device__ Item<std::int32_t> pivots() const { return {slot().pivots, n, 1, 1, n}; }

  ScaledRows<T> rows;
  const Slots<T>& slots;
  int n;
};

/// Solving in the panel has a kernel of its own, since its registers would slow the others down.
template <class T, bool InPanel>
__global__ void __launch_bounds__(solvers::most_rows)
    solve_in_slots(const __grid_constant__ SystemJob<T> job,
                   const __grid_constant__ Members members, const __grid_constant__ Slots<T> slots,
                   int panel_rows, int panel_cols, int lu_bytes) {
  auto* scales = reinterpret_cast<RealOf<T>*>(solvers::dynamic_memory<char>() + lu_bytes);
  start_slot(job, members[blockIdx.x], slots, scales);
  __syncthreads();
  const auto n = static_cast<int>(job.a[members[blockIdx.x]].rows);
  bool finite = true;
  const auto solve_in_panel = [&](const solvers::BlockedLu<T>& lu) {
    if (!InPanel) return;
    __syncthreads();
    const Item<const T> b = job.b[members[blockIdx.x]];
    finite = lu.solve_wide(job.x[members[blockIdx.x]], [&](int row, int col) {
      return job.right_side(b, row, col) * scales[row];
    });
  };
  const std::int32_t code = solvers::factor_and_solve<T>(
      ItemsOfSlot<T>{{job.a, members, scales}, slots, n}, panel_rows, panel_cols, solve_in_panel);
  __syncthreads();
  if (InPanel || slots.solved_in == SolvedIn::slot)
    return judge_slot(job, members[blockIdx.x], slots, finite);
  if (threadIdx.x == 0) job.status.store(members[blockIdx.x], code);
}

inline constexpr int judging_threads = 128;

template <class T>
__global__ void __launch_bounds__(judging_threads)
    judge_slots(const __grid_constant__ SystemJob<T> job, Members members,
                const __grid_constant__ Slots<T> slots) {
  judge_slot(job, members[blockIdx.x], slots);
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
  // A tighter panel lets more small items share a multiprocessor.
  const int step = solvers::step_width(is_complex(a.type));
  const int panel_rows = rows <= 64 ? gpu::round_up(solvers::side_of({rows}, members), step) : rows;
  gpu::with_device_element(a.type, [&]<class T>(Type<T>) {
    const auto cols = static_cast<int>(systems.x.largest().cols);
    const int held = cols + least_probes<T> <= solvers::narrow_columns ? cols : 0;
    const gpu::Properties& gpu = queue.device.properties();
    const bool leaves_gpu_idle = rows > 64 && members.count < gpu.multiprocessors;
    const SolvedIn solved_in = held == cols      ? SolvedIn::slot
                               : leaves_gpu_idle ? SolvedIn::second_kernel
                                                 : SolvedIn::panel;
    const Slots<T> slots{static_cast<char*>(scratch.slots),
                         scratch.slot_of_item,
                         at,
                         held,
                         least_probes<T>,
                         solved_in};
    const SystemJob<T> job(systems);
    const int panel_cols = solvers::lu_panel_columns(
        a.type, panel_rows, count <= gpu.multiprocessors, gpu.shared_bytes);
    const auto lu_bytes = static_cast<int>(solvers::lu_bytes(a.type, panel_rows, panel_cols));
    const auto kernel =
        solved_in == SolvedIn::panel ? solve_in_slots<T, true> : solve_in_slots<T, false>;
    launch(kernel, members.count, solvers::SizeClass{rows}.threads(),
           lu_bytes + sizeof(RealOf<T>) * rows, queue.stream, job, members, slots, panel_rows,
           panel_cols, lu_bytes);
    if (solved_in != SolvedIn::second_kernel) return;

    const SlotBatch factors(a, scratch, at, 0, a.type, {});
    const SlotBatch pivots(a, scratch, at, at.pivots, DType::i32, 1);
    const solvers::Solve solve{.a = factors,
                               .b = systems.x,
                               .pivots = pivots,
                               .status = systems.status,
                               .sweeps = solvers::lu_sweeps(false, false)};
    solvers::launch_solve(solve, {rows, cols > solvers::narrow_columns}, members, queue.stream);
    launch(judge_slots<T>, members.count, judging_threads, 0, queue.stream, job, members, slots);
  });
}

}  // namespace plinalg::kernels::drivers
