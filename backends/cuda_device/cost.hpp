// What the CUDA plugins expect a call to take, which decides between the CPU and the GPU.
#pragma once

#include <plinalg/detail/work.hpp>
#include <utility>

#include "fitted_costs.hpp"

namespace plinalg::gpu {

using detail::Work;

inline constexpr double transfer_bytes_per_second = 4e10;

/// From this many rows on, our QR of one matrix works in panels.
inline constexpr Index least_tall_rows = 2048;
/// From this side on, `cuda` tries the SVD by the polar decomposition first.
inline constexpr Index least_polar_side = 192;

/// The largest side for which `cuda` has a batched routine that beats a loop; 0 if it has none.
constexpr Index batched_extent(std::uint32_t operation) {
  namespace ops = backend::ops;
  constexpr std::pair<std::uint32_t, Index> routines[] = {
      {ops::Gemm::id, 512},   {ops::Trsm::id, 512},  {ops::Potrf::id, 512}, {ops::Potrs::id, 512},
      {ops::Posv::id, 512},   {ops::Getrf::id, 256}, {ops::Getrs::id, 256}, {ops::Gesv::id, 256},
      {ops::Syevd::id, 2048}, {ops::Geqrf::id, 128}};
  for (const auto& routine : routines) {
    if (routine.first == operation) return routine.second;
  }
  return 0;
}

/// Whether `cuda` takes the work in one call: a single matrix, or equal items for such a routine.
inline bool is_one_vendor_call(const Work& work) {
  if (work.items == 1) return true;
  // Its batched product has one alpha and one beta for all.
  if (work.family == backend::ops::Family::product && work.has_scalars_per_item) return false;
  return work.fill == 1 &&
         std::max(work.lead.rows, work.lead.cols) <= batched_extent(work.operation);
}

/// The least that any call takes, at an H100's rates.
inline double least_seconds(const Work& work) {
  using backend::ops::Family;
  const Family family = work.family;
  const bool is_serial =
      family == Family::triangular || family == Family::spectral || is_factorization(family);
  return work.bytes / 2e12 + work.flops / (is_serial ? 1e13 : 5e13);
}

/// What is fitted to the rest of the time, which is mostly waiting for launches and for columns.
inline detail::Terms waiting_terms(const Work& work, bool loops) {
  namespace ops = backend::ops;
  const double side = work.largest_item().side();
  const double turns = loops ? work.items - 1 : 0;
  const bool is_tall = work.lead.rows >= least_tall_rows && work.family == ops::Family::qr;
  const bool is_product = work.family == ops::Family::product;
  const bool is_spectral = work.family == ops::Family::spectral;
  // Only a small problem leaves the GPU idle, so past the fitted sides waiting grows with the side.
  const double scale = 1e-3 * detail::most_fitted_side / std::max(detail::most_fitted_side, side);
  const double inputs = scale * work.inputs;
  // Other routines take over here.
  const bool is_large = side >= (is_spectral && !work.has_triangle ? least_polar_side : 129);
  const bool is_long = is_tall || (is_large && is_spectral);
  return {
      {1, is_large ? side : 0, is_large ? 0 : side, turns, turns * work.side(), is_long ? 1.0 : 0.0,
       is_product && work.has_triangle ? static_cast<double>(work.lead.cols) : 0},
      {inputs, scale * work.outputs, std::min(work.flops, 1e9) / 1e6,
       inputs * std::min(work.side(), 32.0), is_tall ? side : 0}};
}

inline double vendor_seconds(const Work& work) {
  const detail::Fit* fit = find_fit(vendor_fits, work);
  return least_seconds(work) +
         (fit != nullptr ? fit->seconds(waiting_terms(work, !is_one_vendor_call(work)), work.type)
                         : 1e-5);
}

/// Our eigenvalue and SVD kernels take the serial steps of their largest item, and then the work of
/// all. These weights follow f64 and c128 calls of sides 8 to 1024, alone and in batches.
inline double own_spectral_seconds(const Work& work) {
  namespace ops = backend::ops;
  const double side = work.largest_item().side();
  const double slower = is_complex(work.type) ? 1.4 : 1;
  if (work.operation == ops::Geev::id || work.operation == ops::Eig::id)
    return 6e-5 + slower * (side > 64 ? 1.8e-6 : 8e-7) * side * side + work.flops / 2e12;
  return least_seconds(work) +
         slower * (work.has_triangle ? 1 : 1.25) * (3e-5 + 4.3e-6 * side + 1.6e-8 * side * side);
}

/// For a call that our kernels are known to run faster. Their priority settles a tie.
inline double own_seconds(const Work& work) {
  if (work.family == backend::ops::Family::spectral)
    return std::min(own_spectral_seconds(work), vendor_seconds(work));
  const detail::Fit* fit = find_fit(own_fits, work);
  if (fit == nullptr) return vendor_seconds(work);
  return std::min(least_seconds(work) + fit->seconds(waiting_terms(work, false), work.type),
                  vendor_seconds(work));
}

}  // namespace plinalg::gpu
