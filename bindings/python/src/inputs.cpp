#include <fmt/format.h>

#include <plinalg/detail/raw_arrays.hpp>

#include "arrays.hpp"

namespace plinalg::python {
namespace {

/// Libraries put any number in a stride that is never stepped along.
Index stride_of(const Tensor& tensor, std::size_t axis) {
  return tensor.shape(axis) > 1 && tensor.size() > 0 ? tensor.stride(axis) : 0;
}

bool can_be_viewed(const Tensor& tensor) {
  for (std::size_t axis = 0; axis < tensor.ndim(); ++axis) {
    if (stride_of(tensor, axis) < 0) return false;
  }
  if (tensor.ndim() == 1 && tensor.size() > 1 && tensor.stride(0) != 1) return false;
  return reinterpret_cast<std::uintptr_t>(tensor.data()) % size_of(type_of(tensor)) == 0;
}

std::vector<std::size_t> leading_of(const Tensor& tensor) {
  return {tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim() - 2};
}

Sizes sizes_of(Context& context, const SideList& list) {
  const auto count = static_cast<Index>(list.size());
  if (count > 0 && list.stride(0) == 0) return {count, list(0)};
  return context.sizes(strided(list.data(), count, 1, count > 1 ? list.stride(0) : 1, 1));
}

}  // namespace

Location location_of(const Tensor& tensor) {
  const int type = tensor.device_type();
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return Location::host;
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value)
    return Location::device;
  throw ArgumentError("an array is neither in the CPU's memory nor on a CUDA GPU");
}

DType type_of(const Tensor& tensor) {
  const auto [code, bits, lanes] = tensor.dtype();
  const auto is = [code = code](nb::dlpack::dtype_code kind) {
    return code == static_cast<int>(kind);
  };
  using enum nb::dlpack::dtype_code;
  if (is(Float) && (bits == 32 || bits == 64)) return bits == 32 ? DType::f32 : DType::f64;
  if (is(Complex) && (bits == 64 || bits == 128)) return bits == 64 ? DType::c64 : DType::c128;
  if (is(Int) && (bits == 32 || bits == 64)) return bits == 32 ? DType::i32 : DType::i64;
  throw ArgumentError("an array has a type that plinalg does not compute in");
}

Inputs::Inputs(Context& context, std::span<const Tensor> tensors, std::span<const SideList> sides,
               bool as_batch) {
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const bool repeats = i > 0 && sides[i].data() == sides[i - 1].data() &&
                         sides[i].size() == sides[i - 1].size() &&
                         sides[i].stride(0) == sides[i - 1].stride(0);
    sizes.push_back(repeats ? Sizes(sizes.back()) : sizes_of(context, sides[i]));
  }
  for (const Tensor& tensor : tensors) {
    if (tensor.ndim() == 0 || (tensor.ndim() == 1 && first_spare + 2 > sides.size()))
      throw ArgumentError("a matrix needs two dimensions");
    broadcast(tensor.ndim() > 1 ? leading_of(tensor) : std::vector{sides[first_spare].size()});
    if (tensor.ndim() == 1) first_spare += 2;
  }
  const Sizes* next = sizes.data();
  for (const Tensor& tensor : tensors) {
    if (!can_be_viewed(tensor)) throw NeedsCopy{views_.size()};
    if (tensor.ndim() > 1) {
      const bool is_alone = !as_batch && leading.empty();
      views_.push_back(
          stack(context, tensor, is_alone || (!as_batch && views_.empty() && tensors.size() > 1)));
    } else {
      views_.push_back(detail::packed(tensor.data(), type_of(tensor), next[0], next[1],
                                      Order::row_major, location_of(tensor)));
      next += 2;
      if (const Index needed = detail::flat(views_.back()).rows; needed != std::ssize(tensor))
        throw ArgumentError(fmt::format("the sides need {} values, not {}", needed, tensor.size()));
    }
    operands.push_back(views_.back());
  }
}

void Inputs::broadcast(std::span<const std::size_t> dimensions) {
  const std::vector<std::size_t> before = leading;
  if (dimensions.size() > leading.size())
    leading.insert(leading.begin(), dimensions.size() - leading.size(), 1);
  auto own = leading.end() - std::ssize(dimensions);
  for (const std::size_t length : dimensions) {
    if (*own != length && *own != 1 && length != 1) {
      throw ArgumentError(fmt::format("the leading dimensions ({}) and ({}) do not broadcast",
                                      fmt::join(before, ", "), fmt::join(dimensions, ", ")));
    }
    if (*own == 1) *own = length;
    ++own;
  }
}

// A first input that all items share stays one matrix, so that it is factored once.
Array Inputs::stack(Context& context, const Tensor& tensor, bool may_share) const {
  const std::size_t own = tensor.ndim() - 2;
  const Shape shape{static_cast<Index>(tensor.shape(own)),
                    static_cast<Index>(tensor.shape(own + 1))};
  const Index row_stride = shape.rows > 1 && shape.cols > 0 ? stride_of(tensor, own) : 1;
  const Index col_stride = shape.cols > 1 && shape.rows > 0 ? stride_of(tensor, own + 1) : 1;
  const auto step_along = [&](std::size_t axis) {
    return axis + own >= leading.size() ? stride_of(tensor, axis + own - leading.size()) : 0;
  };
  Index count = 1;
  Index step = 0;
  bool is_even = true;
  for (std::size_t axis = leading.size(); axis-- > 0;) {
    if (leading[axis] == 1) continue;
    if (count == 1) step = step_along(axis);
    is_even = is_even && step_along(axis) == step * count;
    if (__builtin_mul_overflow(count, static_cast<Index>(leading[axis]), &count))
      throw ArgumentError("the leading dimensions make too many items");
  }
  const auto matrix = [&] {
    return detail::borrow(tensor.data(), type_of(tensor), shape, row_stride, col_stride,
                          location_of(tensor));
  };
  if (may_share && own == 0) return {.operand = matrix()};
  if (is_even || count == 0) {
    return detail::stack(tensor.data(), type_of(tensor), count, shape,
                         {step, row_stride, col_stride}, location_of(tensor));
  }
  // A table of the items costs more than a copy of small ones.
  if (shape.rows * shape.cols < 1024) throw NeedsCopy{views_.size()};
  std::vector<Operand> items(count, matrix());
  for (Index i = 0; i < count; ++i) {
    Index offset = 0;
    for (std::size_t axis = leading.size(), rest = i; axis-- > 0; rest /= leading[axis])
      offset += static_cast<Index>(rest % leading[axis]) * step_along(axis);
    items[i].data = static_cast<char*>(items[i].data) + offset * size_of(items[i].type);
  }
  return detail::raw::gather(context, type_of(tensor), items);
}

}  // namespace plinalg::python
