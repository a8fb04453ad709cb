// Divide and conquer on the band, with a block per item and a thread per index, from single indices
// up. A merge needs only the first and the last row of its halves' right vectors, so this kernel
// finds all values, and leaves the matrices of the merges for another to multiply.
//
// A tridiagonal part is its halves plus a term of rank one. A bidiagonal part of s indices has s -
// 1 rows, and its last right vector spans its null space. It is its halves plus the row between
// them, so B^T B is theirs plus a term of rank one too. Its last left vector is the unit vector of
// the row that a later merge adds.
#include "../exponents.cuh"
#include "secular.cuh"
#include "slots.cuh"

namespace plinalg::kernels::divide {
namespace {

/// Beside 1: what is dropped, and the least size of a singular value or its weight.
constexpr double tolerance = 0x1p-51;
constexpr double least_size = 0x1p-100;

/// For each index of the parts at one depth.
struct Vectors {
  double* values;
  double* firsts;
  double* lasts;
};

template <bool Svd>
class Merger {
 public:
  __device__ Merger(const Slot& slot, int sets)
      : slot_(slot), tree_(slot.tree()), n_(slot.header().cols), sets_(sets) {
    double* next = solvers::dynamic_memory<double>();
    for (double** array :
         {&old_.values, &old_.firsts, &old_.lasts, &new_.values, &new_.firsts, &new_.lasts, &poles_,
          &weights_, &fitted_, &offsets_, &cosines_, &sines_}) {
      *array = std::exchange(next, next + tree_.size);
    }
    order_ = reinterpret_cast<std::int16_t*>(next);
    roots_ = order_ + tree_.size;
    origins_ = roots_ + tree_.size;
    exponents_ = origins_ + tree_.size;
  }

  __device__ __forceinline__ void run() {
    for_each_of_block(0, tree_.size, [&](int i) {
      old_.values[i] = Svd ? 0 : slot_.diagonal()[i] - fabs(coupling(i - 1)) - fabs(coupling(i));
      old_.firsts[i] = old_.lasts[i] = 1;
    });
    __syncthreads();
#pragma unroll 1
    for (int depth = tree_.depths() - 1; depth >= 0; --depth) {
      const auto stage = [&](auto visit) {
        for_each_of_block(0, tree_.size, [&](int i) { visit(part_of(depth, i), i); });
        __syncthreads();
      };
      stage([&](Part part, int i) { sort(part, i); });
      // Neighbouring lanes take a part each.
      for_each_of_block(0, 1 << depth, [&](int index) { deflate(part_at(depth, index)); });
      __syncthreads();
      stage([&](Part part, int i) {
        if (i - part.first >= count_of(part)) return;
        const Root root = equation(part).root(i - part.first);
        origins_[i] = static_cast<std::int16_t>(root.origin);
        offsets_[i] = root.offset;
      });
      stage([&](Part part, int i) {
        if (i - part.first >= count_of(part)) return;
        fitted_[i] = equation(part).fitted_weight(i - part.first, origins_ + part.first,
                                                  offsets_ + part.first);
      });
      stage([&](Part part, int i) { make_column(part, depth, i); });
      new_ = std::exchange(old_, new_);
    }
    finish();
  }

 private:
  struct Part {
    int first, middle, end;

    /// At the greatest depth, a part may have a single index.
    __device__ bool has_halves() const { return end - first > 1; }
  };

  __device__ Part part_at(int depth, int index) const {
    return {tree_.start(depth, index), tree_.start(depth + 1, 2 * index + 1),
            tree_.start(depth, index + 1)};
  }
  __device__ Part part_of(int depth, int i) const {
    return part_at(depth, tree_.part_of(depth, i));
  }
  __device__ double coupling(int i) const {
    return i >= 0 && i + 1 < n_ ? slot_.couplings(n_)[i] : 0;
  }

  /// How many roots the part has. Position p has root `roots_[p]`, or if that is negative it is
  /// deflated and has the complement of the number of roots before it.
  __device__ int count_of(Part part) const {
    const int last = roots_[part.end - 1];
    return last >= 0 ? last + 1 : ~last;
  }
  __device__ SecularEquation<Svd> equation(Part part) const {
    return {poles_ + part.first, weights_ + part.first, count_of(part)};
  }

  /// The two null vectors of an SVD come first.
  __device__ double key(Part part, int i) const {
    return Svd && i + 1 == part.end ? -1 : Svd && i + 1 == part.middle ? -2 : old_.values[i];
  }

  __device__ void sort(Part part, int i) const {
    const double own = key(part, i);
    int position = part.first;
#pragma unroll 4
    for (int j = part.first; j < part.end; ++j)
      position += (j < i ? key(part, j) <= own : key(part, j) < own) ? 1 : 0;
    order_[position] = static_cast<std::int16_t>(i);
  }

  /// Drops the indices whose weight is negligible, and rotates the weight of each one that is as
  /// good as equal to an earlier one into that.
  __device__ void deflate(Part part) const {
    const double e = part.has_halves() ? coupling(part.middle - 1) : 0;
    const double d = Svd && part.has_halves() ? slot_.diagonal()[part.middle - 1] : 0;
    const double largest =
        fmax(fmax(fabs(d), fabs(e)),
             fmax(fabs(old_.values[order_[part.first]]), fabs(old_.values[order_[part.end - 1]])));
    const int exponent = max(Exponents<double>::of(size_bits(largest)), -900);
    exponents_[part.first] = static_cast<std::int16_t>(exponent);
    const double scale = Exponents<double>::power(-exponent);
    const double upper = Svd ? d * scale : sqrt(fabs(e) * scale);
    const double lower = Svd ? e * scale : copysign(upper, e);

    double* poles = poles_ + part.first;
    double* weights = weights_ + part.first;
    int count = 0;
    for (int p = part.first; p < part.end; ++p) {
      const int i = order_[p];
      const double value = old_.values[i] * scale;
      const double z = i < part.middle ? upper * old_.lasts[i] : lower * old_.firsts[i];
      const bool is_null = Svd && p < part.first + 2;
      const bool counts = is_null ? part.has_halves() : fabs(z) * (Svd ? 1 : upper) > tolerance;
      const bool is_new =
          counts && (count == 0 ||
                     (!is_null && ((Svd && count == 1) || value - poles[count - 1] > tolerance)));
      cosines_[p] = 1;
      sines_[p] = 0;
      if (is_new) {
        poles[count] = Svd && count > 0 ? fmax(value, least_size) : value;
        weights[count++] = z;
      } else if (counts && z != 0) {
        // The null vectors' weights may be tiny.
        const double boost = is_null ? Exponents<double>::power(-Exponents<double>::safe_of(
                                           max(size_bits(z), size_bits(weights[0]))))
                                     : 1;
        const double length = hypot(weights[count - 1] * boost, z * boost);
        cosines_[p] = weights[count - 1] * boost / length;
        sines_[p] = z * boost / length;
        weights[count - 1] = length / boost;
      }
      roots_[p] = static_cast<std::int16_t>(is_new ? count - 1 : ~count);
    }
    if (!Svd || count == 0) return;
    // A lone root is this weight, which `make_column` finds here.
    sines_[part.first] = fabs(weights[0]);
    weights[0] = copysign(fmax(fabs(weights[0]), least_size), weights[0]);
  }

  /// The value and the vectors at position p. The null vector goes last.
  __device__ void make_column(Part part, int depth, int p) const {
    const int col = !Svd || p == part.first ? p : p == part.first + 1 ? part.end - 1 : p - 1;
    const SecularEquation<Svd> secular = equation(part);
    const double* fitted = fitted_ + part.first;
    const int root = roots_[p];
    const bool is_root = root >= 0;
    const double origin = is_root ? secular.values[origins_[part.first + root]] : 0;
    const double offset = is_root ? offsets_[part.first + root] : 0;
    const auto right_of = [&](int j) {
      return fitted[j] * orthogonal::reciprocal(secular.gap(j, origin) - offset);
    };
    const auto left_of = [&](int j, double right) {
      return j == 0 ? -1 : secular.values[j] * right;
    };

    double value = old_.values[order_[p]];
    double norms[2] = {};
    if (is_root) {
      value = Svd ? sqrt(fma(origin, origin, offset)) : origin + offset;
      if (Svd && value < 1024 * least_size) value = secular.count == 1 ? sines_[part.first] : 0;
      value *= Exponents<double>::power(exponents_[part.first]);
#pragma unroll 2
      for (int j = 0; j < secular.count; ++j) {
        const double right = right_of(j);
        norms[right_set] = fma(right, right, norms[right_set]);
        if (Svd) norms[left_set] += left_of(j, right) * left_of(j, right);
      }
      for (int set = 0; set < (Svd ? 2 : 1); ++set) norms[set] = 1 / sqrt(norms[set]);
    }
    new_.values[col] = value;
    if (depth == 0 && sets_ == 0) return;

    // From the last position up, so that the rotations are undone before their survivor is stored.
    const int width = tree_.width(depth);
    double* const columns[2] = {slot_.merges(right_set, tree_, depth) + (col - part.first),
                                slot_.merges(left_set, tree_, depth) + (col - part.first)};
    double carried[2] = {};
    const auto pick_up = [&](int j) {
      const double right = is_root && j >= 0 ? right_of(j) : 0;
      carried[right_set] = right * norms[right_set];
      if (Svd) carried[left_set] = is_root && j >= 0 ? left_of(j, right) * norms[left_set] : 0;
    };
    pick_up(secular.count - 1);
    double first = 0;
    double last = 0;
#pragma unroll 1
    for (int q = part.end - 1; q >= part.first; --q) {
      double entries[2] = {carried[0], carried[1]};
      if (roots_[q] >= 0) {
        pick_up(roots_[q] - 1);
      } else {
        const double own = q == p ? 1 : 0;
#pragma unroll
        for (int set = 0; set < (Svd ? 2 : 1); ++set) {
          const bool turns = set == right_set || q != part.first + 1;
          const double c = turns ? cosines_[q] : 1;
          const double s = turns ? sines_[q] : 0;
          entries[set] = fma(s, carried[set], c * own);
          carried[set] = fma(c, carried[set], -s * own);
        }
      }
      const int row = order_[q];
      if (row < part.middle || !part.has_halves())
        first = fma(old_.firsts[row], entries[right_set], first);
      if (row >= part.middle || !part.has_halves())
        last = fma(old_.lasts[row], entries[right_set], last);
      if (sets_ > 0) columns[right_set][row * width] = entries[right_set];
      if (Svd && sets_ > 0) columns[left_set][row * width] = entries[left_set];
    }
    new_.firsts[col] = first;
    new_.lasts[col] = last;
  }

  /// Eigenvalues ascend, and singular values descend.
  __device__ void finish() const {
    const Header& header = slot_.header();
    for_each_of_block(0, n_, [&](int i) {
      const double own = old_.values[i];
      int place = 0;
#pragma unroll 4
      for (int j = 0; j < n_; ++j) {
        const double other = old_.values[j];
        place += (other == own ? j < i : (other < own) != Svd) ? 1 : 0;
      }
      slot_.places()[i] = min(place, n_ - 1);
      header.values.store(
          min(place, n_ - 1), 0,
          header.status == backend::status::ok ? scalbn(own, header.exponent) : NAN);
    });
  }

  const Slot& slot_;
  Tree tree_;
  int n_;
  int sets_;
  Vectors old_, new_;
  /// From each part's first index on, for each of its roots.
  double *poles_, *weights_, *fitted_, *offsets_;
  std::int16_t* origins_;
  /// For each position in a part's ascending order.
  double *cosines_, *sines_;
  std::int16_t *order_, *roots_;
  /// At each part's first index: its values were divided by 2 to this power.
  std::int16_t* exponents_;
};

constexpr int most_threads = 544;

template <bool Svd>
__global__ void __launch_bounds__(most_threads)
    merge_items(const __grid_constant__ Slots slots, Members members,
                gpu::Scalars<std::int32_t> statuses) {
  const Slot slot = slots[blockIdx.x];
  if (threadIdx.x == 0) statuses.store(members[blockIdx.x], slot.header().status);
  if (slot.header().cols > 0) Merger<Svd>(slot, slots.problem.sets).run();
}

}  // namespace

void merge(const Slots& slots, const backend::Operand& status, const Members& members,
           cudaStream_t stream) {
  const Problem& problem = slots.problem;
  const int threads =
      std::clamp(gpu::round_up(problem.tree().size, warp_size), warp_size, most_threads);
  launch(problem.is_hermitian ? merge_items<false> : merge_items<true>, slots.count, threads,
         merge_bytes(problem), stream, slots, members, gpu::Scalars<std::int32_t>(status));
}

}  // namespace plinalg::kernels::divide
