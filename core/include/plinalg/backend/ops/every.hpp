// All that the core may ask of a backend.
#pragma once

#include <plinalg/backend/operations.hpp>
#include <plinalg/backend/ops/decompositions.hpp>
#include <plinalg/backend/ops/drivers.hpp>
#include <plinalg/backend/ops/sizes.hpp>
#include <plinalg/backend/ops/sparse.hpp>

namespace plinalg::backend::ops {

using Every = decltype(All{} + List<Spmm, CgStep>{} + OnSizes{} + Drivers{} + Decompositions{});

/// An unknown operation counts as element-wise.
inline Family family_of(std::uint32_t id) {
  Family family = Family::elementwise;
  with_operation(Every{}, id, [&]<class Op>(Type<Op>) { family = Op::family; });
  return family;
}

constexpr bool is_factorization(Family family) {
  return family == Family::cholesky || family == Family::lu || family == Family::qr;
}

}  // namespace plinalg::backend::ops
