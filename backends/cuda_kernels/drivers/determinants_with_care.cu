// The determinants that the screens leave undecided. Rounding seldom leaves a singular matrix with
// a zero pivot, so one that may be singular is also eliminated modulo a prime.
#include <plinalg/detail/residues.hpp>

#include "careful_lu.cuh"

namespace plinalg::kernels::drivers {
namespace {

template <class T>
class CarefulDeterminant : CarefulLu<T> {
  using Lu = CarefulLu<T>;
  using Lu::has_row, Lu::a_, Lu::job_, Lu::n_, Lu::scales_, Lu::scratch_, Lu::swaps_;

 public:
  using Real = RealOf<T>;
  using Lu::Lu;

  __device__ std::int32_t settle(Index item) {
    const std::int32_t code = Lu::factor_somehow();
    if (code == status::not_finite) return fail(item, code);
    const bool is_zero = code != status::ok &&
                         (is_exactly_singular() || Lu::factor(Scaling::rows_first) != status::ok);
    if (is_zero) return report(item, -HUGE_VAL, 0, 0);

    ScaledProduct<T> product{.mantissa = swaps_ % 2 == 0 ? 1.0 : -1.0};
    for (int i = 0; i < n_; ++i) {
      const auto pivot = gpu::convert<gpu::Doubled<T>>(scratch_.lu(i, i));
      const int exponent = ilogb(gpu::abs1(pivot));
      product.multiply(shifted(pivot, -exponent), exponent + scales_.of_row(i) + scales_.of_col(i));
    }
    const auto [mantissa, exponent] = product;
    const T value = gpu::convert<T>(shifted(mantissa, exponent));
    if (job_.value.memory.base != nullptr && (value == T(0) || !gpu::is_finite(value))) {
      return fail(item, status::out_of_range);
    }
    const double size = gpu::magnitude(mantissa);
    return report(item, log(size) + exponent * std::numbers::ln2, gpu::convert<T>(mantissa / size),
                  value);
  }

 private:
  __device__ std::int32_t report(Index item, double log_abs, T sign, T value) const {
    if (own_row() == 0) {
      job_.log_abs.store(item, static_cast<Real>(log_abs));
      job_.sign.store(item, sign);
      job_.value.store(item, value);
    }
    return status::ok;
  }

  __device__ std::int32_t fail(Index item, std::int32_t code) const {
    report(item, NAN, gpu::not_a_number<T>(), gpu::not_a_number<T>());
    return code;
  }

  /// It overwrites the factors. Multiplying a row by the pivot saves dividing by it.
  __device__ __noinline__ bool is_exactly_singular() const {
    using namespace detail::residues;
    const Item<Residue> matrix{reinterpret_cast<Residue*>(scratch_.lu.data), n_, n_, 1, n_};
    const int own = own_row();
    const Residue unit = imaginary_unit();
    __syncthreads();
#pragma unroll 1
    for (int col = 0; has_row() && col < n_; ++col) {
      const T x = a_(own, col);
      matrix(own, col) =
          multiply_add(residue_of(gpu::imaginary_part(x)), unit, residue_of(gpu::real_part(x)));
    }
    bool is_open = has_row();
#pragma unroll 1
    for (int k = 0; k < n_; ++k) {
      const Residue leading = is_open ? matrix(own, k) : 0;
      __syncthreads();
      const int best = block_max(leading != 0 ? own : -1);
      if (best < 0) return true;
      is_open = is_open && own != best;
      if (!is_open || leading == 0) continue;
      const Residue pivot = matrix(best, k);
      for (int col = k + 1; col < n_; ++col) {
        matrix(own, col) =
            multiply_add(matrix(own, col), pivot, multiply_add(matrix(best, col), prime - leading));
      }
    }
    return false;
  }
};

}  // namespace

void find_determinants_with_care(const Systems& systems, Index count, gpu::Device& device) {
  launch_careful<CarefulDeterminant>(systems, count, device);
}

}  // namespace plinalg::kernels::drivers
