#pragma once

#include <plinalg/view.hpp>

namespace plinalg::detail {

/// Copies a host matrix or batch to another of the same shapes and type, whatever their layouts.
/// The core has its own so that data can reach a GPU without the CPU plugin being loaded.
void copy_on_host(const Operand& from, const Operand& to);

}  // namespace plinalg::detail
