// Curtis and Reid's scaling: the logarithms of the elements that are not zero get the least sum of
// squares. Its result is the same however the rows and columns were scaled before.
#pragma once

#include <plinalg/detail/drivers.hpp>

namespace plinalg::detail {

/// Powers of two within the range of the type.
struct GeometricScales {
  std::vector<double> rows;
  std::vector<double> cols;
};

/// For the finite square matrix with these elements, by columns.
GeometricScales geometric_scales(const Numbers& a, Index side, DType type);

}  // namespace plinalg::detail
