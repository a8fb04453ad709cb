// The general eigenproblem in double precision, with a block per item and a thread per row:
// balance, find the Schur form, and substitute for one vector after another. Scaling can leave the
// vectors with large residuals, and then the item is done again without it.
#include "../solvers/panel.cuh"
#include "balance.cuh"
#include "general.hpp"
#include "general_plan.hpp"

namespace plinalg::kernels {
namespace general {
namespace {

using Complex = gpu::Cx<double>;
namespace status = backend::status;

template <class W>
struct Job {
  WideTable<W> a;
  WideTable<Complex> values, vectors;
  gpu::Scalars<std::int32_t> statuses;
  bool has_vectors;
  /// Of the caller's type.
  double epsilon;
  /// For H and Z, unless they are in shared memory.
  W* workspace;
  int side;
};

constexpr Index vector_bytes(int side) { return (3 * Index{sizeof(Complex)} + 16) * side; }
constexpr Index matrix_elements(int side, bool has_vectors) {
  return Index{has_vectors ? 2 : 1} * side * (side | 1);
}

/// The one with no negative real part. For a real number it is exactly real or imaginary.
__device__ Complex square_root(Complex x) {
  const double larger = sqrt((gpu::magnitude(x) + fabs(x.re)) / 2);
  const double smaller = larger > 0 ? fabs(x.im) / (2 * larger) : 0;
  return x.re >= 0 ? Complex(larger, copysign(smaller, x.im))
                   : Complex(smaller, copysign(larger, x.im));
}

template <class W>
class Eigenproblem {
 public:
  __device__ Eigenproblem(const Job<W>& job, Index item)
      : job_(job),
        item_(item),
        a_(job.a[item]),
        n_(a_.rows()),
        own_(own_row()),
        values_(solvers::dynamic_memory<Complex>()),
        sides_(values_ + job.side),
        unknowns_(sides_ + job.side),
        places_(reinterpret_cast<int*>(unknowns_ + job.side)) {
    W* const matrices =
        job.workspace != nullptr
            ? job.workspace + blockIdx.x * matrix_elements(job.side, job.has_vectors)
            : reinterpret_cast<W*>(reinterpret_cast<char*>(values_) + vector_bytes(job.side));
    h_ = {matrices, n_ | 1};
    z_ = {job.has_vectors ? matrices + n_ * h_.ld : nullptr, h_.ld};
  }

  __device__ __forceinline__ void run() {
    unsigned bits = 0;
    for (int col = 0; has_row() && col < n_; ++col) bits = max(bits, size_bits(a_(own_, col)));
    bits = block_max(bits);
    given_exponent_ = reflectors::exponent_of<double>(bits);
    std::int32_t code = Exponents<double>::is_finite(bits) ? status::undecided : status::not_finite;
#pragma unroll 1
    for (bool scales = true; code == status::undecided; scales = false) code = solve(scales);
    if (own_ == 0) job_.statuses.store(item_, code);
    if (code == status::ok || !has_row()) return;
    job_.values[item_].store(own_, 0, gpu::not_a_number<Complex>());
    for (int col = 0; job_.has_vectors && col < n_; ++col)
      job_.vectors[item_].store(own_, col, gpu::not_a_number<Complex>());
  }

 private:
  __device__ bool has_row() const { return own_ < n_; }
  __device__ Complex t(int row, int col) const { return gpu::convert<Complex>(h_(row, col)); }
  /// Whether row i is the second of a 2x2 block.
  __device__ bool ends_block(int i) const { return i > 0 && i < n_ && h_(i, i - 1) != W(0); }

  /// Undecided if the scaling has spoiled a vector.
  __device__ __forceinline__ std::int32_t solve(bool scales) {
    balance_ = Balancer<W>(a_, h_, places_).load(scales);
    unsigned bits = 0;
    for (int col = 0; has_row() && col < n_; ++col) bits = max(bits, size_bits(h_(own_, col)));
    exponent_ = reflectors::exponent_of<double>(block_max(bits));
    const bool is_scaled = __syncthreads_or(balance_.exponent) != 0;
    const reflectors::PowerOfTwo<double> scaled(-exponent_);
    for (int col = 0; has_row() && col < n_; ++col) h_(own_, col) = scaled(h_(own_, col));
    if (!Schur<W>(h_, z_, n_).find()) return status::not_converged;
    if (has_row()) values_[own_] = eigenvalue();
    sort();
    if (has_row())
      job_.values[item_].store(places_[own_], 0, gpu::shifted(values_[own_], exponent_));
#pragma unroll 1
    for (int j = 0; job_.has_vectors && j < n_; ++j) {
      const bool is_pair = !gpu::is_cx<W> && values_[j].im != 0;
      const Complex entry = vector_of(j);
      if (is_scaled && !has_small_residual(entry, values_[j])) return status::undecided;
      if (has_row()) job_.vectors[item_].store(balance_.source, places_[j], entry);
      if (is_pair && has_row())
        job_.vectors[item_].store(balance_.source, places_[j + 1], conjugate(entry));
      j += is_pair ? 1 : 0;
    }
    return status::ok;
  }

  __device__ Complex eigenvalue() const {
    const bool is_second = ends_block(own_);
    if (!is_second && !ends_block(own_ + 1)) return t(own_, own_);
    const int i = is_second ? own_ - 1 : own_;
    const Complex d = t(i + 1, i + 1);
    const double scale = inverse_scale(abs1(t(i, i) - d) + abs1(t(i, i + 1)) + abs1(t(i + 1, i)));
    const Complex half = (t(i, i) - d) * (scale / 2);
    const Complex product = t(i, i + 1) * scale * (t(i + 1, i) * scale);
    const Complex root = square_root(half * half + product);
    if (!gpu::is_cx<W> && root.im != 0)
      return {d.re + half.re / scale, (is_second ? -root.im : root.im) / scale};
    // The sum that does not cancel gives one value, and the product the other.
    const Complex sum = (conjugate(half) * root).re >= 0 ? half + root : half - root;
    if (sum == Complex(0)) return d;
    return is_second ? d - product / sum / scale : t(i, i) + product / sum / scale;
  }

  /// Finds each value's place in `Eig`'s order. Starts and ends with a barrier.
  __device__ void sort() const {
    int* const ascending = places_ + n_;
    int* const runs = ascending + n_;
    __syncthreads();
    const Complex own = values_[has_row() ? own_ : 0];
    const double noise = ops::Eig::noise(n_, job_.epsilon, block_max(gpu::magnitude(own)));
    int rank = 0;
    for (int j = 0; j < n_; ++j)
      rank += values_[j].re < own.re || (values_[j].re == own.re && j < own_) ? 1 : 0;
    if (has_row()) ascending[rank] = own_;
    __syncthreads();
    for (int i = 0, first = 0; own_ == 0 && i < n_; ++i) {
      if (values_[ascending[i]].re - values_[ascending[first]].re > noise) first = i;
      runs[i] = first;
    }
    __syncthreads();
    if (has_row()) {
      int place = runs[rank];
      for (int i = place; i < n_ && runs[i] == runs[rank]; ++i) {
        const double other = values_[ascending[i]].im;
        place += other < own.im || (other == own.im && i < rank) ? 1 : 0;
      }
      places_[own_] = place;
    }
    __syncthreads();
  }

  /// The unknowns of the block in rows `top` and `bottom`, which may be one row. A pivot that is
  /// lost in rounding is raised to the size of the rounding.
  __device__ void solve_block(int top, int bottom, Complex value, Complex (&x)[2]) const {
    const double least = fmax(epsilon<W> * abs1(value), 1e-150);
    const auto raised = [&](Complex pivot) { return abs1(pivot) < least ? Complex(least) : pivot; };
    if (top == bottom) {
      x[0] = x[1] = sides_[top] / raised(t(top, top) - value);
      return;
    }
    Complex first[3] = {t(top, top) - value, t(top, bottom), sides_[top]};
    Complex second[3] = {t(bottom, top), t(bottom, bottom) - value, sides_[bottom]};
    if (abs1(second[0]) > abs1(first[0])) {
      for (int i = 0; i < 3; ++i) second[i] = std::exchange(first[i], second[i]);
    }
    first[0] = raised(first[0]);
    const Complex multiplier = second[0] / first[0];
    x[1] = (second[2] - multiplier * first[2]) / raised(second[1] - multiplier * first[1]);
    x[0] = (first[2] - first[1] * x[1]) / first[0];
  }

  /// The null vector of the value's own block, from its larger row.
  __device__ void start_vector(int top, int bottom, Complex value, Complex (&x)[2]) const {
    x[0] = x[1] = 1;
    if (top == bottom) return;
    const Complex first[2] = {t(top, top) - value, t(top, bottom)};
    const Complex second[2] = {t(bottom, top), t(bottom, bottom) - value};
    const bool takes_first = abs1(first[0]) + abs1(first[1]) > abs1(second[0]) + abs1(second[1]);
    x[0] = takes_first ? first[1] : second[1];
    x[1] = takes_first ? -first[0] : -second[0];
  }

  /// This thread's entry of eigenvector j, which has length 1 and a real largest entry.
  __device__ __forceinline__ Complex vector_of(int j) const {
    const int last = ends_block(j + 1) ? j + 1 : j;
    Complex side = 0;
    Complex unknown = 0;
#pragma unroll 1
    for (int bottom = last; bottom >= 0; --bottom) {
      const int top = ends_block(bottom) ? bottom - 1 : bottom;
      Complex x[2];
      bottom == last ? start_vector(top, bottom, values_[j], x)
                     : solve_block(top, bottom, values_[j], x);
      if (const double size = abs1(x[0]) + abs1(x[1]); size > 16 || bottom == last) {
        for (Complex* part : {&x[0], &x[1], &side, &unknown}) *part = *part * inverse_scale(size);
      }
      if (own_ == top || own_ == bottom) unknown = x[own_ == top ? 0 : 1];
      if (own_ < top) {
        side -= x[0] * h_(own_, top);
        if (top < bottom) side -= x[1] * h_(own_, bottom);
        sides_[own_] = side;
      }
      __syncthreads();
      bottom = top;
    }
    if (has_row()) unknowns_[own_] = unknown;
    __syncthreads();
    Complex entry = 0;
#pragma unroll 4
    for (int k = 0; has_row() && k <= last; ++k) entry += unknowns_[k] * z_(own_, k);

    constexpr int none = -(1 << 20);
    const int highest = block_max(
        entry != Complex(0) ? Exponents<double>::of(size_bits(entry)) + balance_.exponent : none);
    entry = gpu::shifted(entry, balance_.exponent - highest);
    const bool is_largest = drivers::row_of_largest(squared_size(entry), has_row()) == own_;
    const Complex largest = block_sum(is_largest ? entry : Complex(0));
    entry =
        entry * conjugate(largest) / sqrt(block_sum(squared_size(entry)) * squared_size(largest));
    if (is_largest) entry.im = 0;
    return entry;
  }

  /// In the Frobenius norm, a third of what LAPACK's tests allow.
  __device__ __noinline__ bool has_small_residual(Complex entry, Complex value) const {
    __syncthreads();
    if (has_row()) unknowns_[balance_.source] = entry;
    __syncthreads();
    const reflectors::PowerOfTwo<double> scaled(-given_exponent_);
    Complex residual = has_row()
                           ? -gpu::shifted(value, exponent_ - given_exponent_) * unknowns_[own_]
                           : Complex(0);
    double squares = 0;
    for (int col = 0; has_row() && col < n_; ++col) {
      const W element = scaled(a_(own_, col));
      residual += unknowns_[col] * element;
      squares += squared_size(element);
    }
    return block_sum(squared_size(residual)) <=
           100 * n_ * job_.epsilon * job_.epsilon * block_sum(squares);
  }

  const Job<W>& job_;
  Index item_;
  typename WideTable<W>::Matrix a_;
  int n_;
  int own_;
  Complex* values_;
  /// Of the substitution.
  Complex* sides_;
  Complex* unknowns_;
  /// Three integers per row.
  int* places_;
  Square<W> h_{};
  Square<W> z_{};
  Balance balance_;
  /// Of the largest element of A, and of the balanced matrix.
  int given_exponent_ = 0;
  int exponent_ = 0;
};

template <class W>
__global__ void __launch_bounds__(eig_sides.back())
    eigenproblems(Members members, const __grid_constant__ Job<W> job) {
  Eigenproblem<W>(job, members[blockIdx.x]).run();
}

template <class W>
void launch_bucket(const ops::Geev& op, const Members& bucket, const gpu::Queue& queue) {
  constexpr Index static_bytes = 1024;
  const auto side = static_cast<int>(std::max<Index>(bucket.extent, 1));
  Job<W> job{WideTable<W>(op.a),
             WideTable<Complex>(op.values),
             WideTable<Complex>(op.vectors),
             gpu::Scalars<std::int32_t>(op.status),
             op.vectors.present(),
             is_single(op.a.type) ? epsilon<float> : epsilon<double>,
             nullptr,
             side};
  const Index elements = matrix_elements(side, job.has_vectors);
  Index bytes = vector_bytes(side) + Index{sizeof(W)} * elements;
  Index per_round = bucket.count;
  // With fewer items at once than this, the waits for the caches cost less than the idle time.
  constexpr int least_resident = 2;
  const gpu::Properties& gpu = queue.device.properties();
  if ((bytes + static_bytes) * (bucket.count > 2 * gpu.multiprocessors ? least_resident : 1) >
      gpu.shared_bytes) {
    bytes = vector_bytes(side);
    const double allowed = 3 * ops::volume(bucket.least_elements, size_of(op.a.type)) + 0x1p26;
    per_round = items_per_round(bucket.count, sizeof(W) * elements, static_cast<Index>(allowed));
    job.workspace = queue.workspace<W>(per_round * elements, 0);
  }
  for_each_round(bucket, per_round, [&](const Members& members) {
    launch(eigenproblems<W>, members.count, drivers::threads_for(side), bytes, queue.stream,
           members, job);
  });
}

}  // namespace
}  // namespace general

void run(const ops::Geev& op, const backend::Call& call, gpu::Device& device) {
  using namespace general;
  const auto place = [&](const ShapeBounds& shape_of) {
    return class_side(eig_sides, shape_of(op.a).rows);
  };
  launch_buckets(buckets_of(op.a, call, device, place), device,
                 [&](int /*side*/, const Members& members, const gpu::Queue& queue) {
                   with_wide(call.type,
                             [&]<class W>(Type<W>) { launch_bucket<W>(op, members, queue); });
                 });
}

}  // namespace plinalg::kernels
