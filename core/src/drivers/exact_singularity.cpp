#include "drivers/exact_singularity.hpp"

#include <algorithm>
#include <plinalg/detail/residues.hpp>

namespace plinalg::detail {

bool is_exactly_singular(const Numbers& elements, Index side) {
  using namespace residues;
  const Residue unit = imaginary_unit();
  std::vector<Residue> matrix(elements.size());
  std::ranges::transform(elements, matrix.begin(), [&](std::complex<double> x) {
    return multiply_add(residue_of(x.imag()), unit, residue_of(x.real()));
  });
  const auto column = [&](Index j) { return matrix.data() + j * side; };
  for (Index k = 0; k < side; ++k) {
    Index pivot = k;
    while (pivot < side && column(pivot)[k] == 0) ++pivot;
    if (pivot == side) return true;
    if (pivot != k) std::swap_ranges(column(k), column(k + 1), column(pivot));
    const Residue minus_reciprocal = prime - power(column(k)[k], prime - 2);
    for (Index j = k + 1; j < side; ++j) {
      const Residue factor = multiply_add(column(j)[k], minus_reciprocal);
      for (Index i = k + 1; i < side && factor != 0; ++i) {
        column(j)[i] = multiply_add(factor, column(k)[i], column(j)[i]);
      }
    }
  }
  return false;
}

}  // namespace plinalg::detail
