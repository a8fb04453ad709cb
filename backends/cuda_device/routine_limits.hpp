// The sizes at which the CUDA plugins change routines. Their code and their estimates share these.
#pragma once

#include <plinalg/backend/operations.hpp>
#include <utility>

namespace plinalg::gpu {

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

}  // namespace plinalg::gpu
