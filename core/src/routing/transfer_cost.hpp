#pragma once

#include <plinalg/backend/abi.hpp>
#include <plinalg/backend/ops/declaration.hpp>

namespace plinalg::detail {

/// The time to bring a call's operands from the host to a device, and its results back. `slots` may
/// be null, and then each crosses once. With `scattered`, a batch's items are first packed.
double transfer_seconds(const backend::Call& call, const backend::ops::Slot* slots,
                        double bytes_per_second, bool scattered);

}  // namespace plinalg::detail
