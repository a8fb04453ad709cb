#pragma once

#include <plinalg/view.hpp>
#include <span>

namespace plinalg::detail {

/// Copies a host matrix or batch to another of the same shapes and type, whatever their layouts.
/// The core has its own so that it needs no plugin for that.
void copy_on_host(const Operand& from, const Operand& to);
/// The same to a single matrix per item.
void copy_on_host(const Operand& from, std::span<const Operand> items);
/// And the other way round.
void copy_on_host(std::span<const Operand> items, const Operand& to);

}  // namespace plinalg::detail
