#include <plinalg/detail/raw_arrays.hpp>

#include "arrays.hpp"

namespace plinalg::python {
namespace {

using Form = bindings::Result::Form;

nb::dlpack::dtype dlpack_type(DType type) {
  using enum nb::dlpack::dtype_code;
  const auto code = is_complex(type)                           ? Complex
                    : type == DType::i32 || type == DType::i64 ? Int
                                                               : Float;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

/// Of a result that lies by columns, without gaps.
Operand all_elements(const Operand& packed) {
  if (packed.table != nullptr) return detail::flat(packed);
  Operand column = packed;
  column.col_stride = column.rows = packed.elements();
  column.cols = column.row_stride = 1;
  return column;
}

/// The stream must outlive the elements, whose release is queued on it.
struct Kept {
  nb::object stream;
  std::shared_ptr<const detail::Owner> owner;
};

}  // namespace

Output::Output(Context& context, const bindings::Result& result,
               std::span<const std::size_t> leading, const Delivery& delivery) {
  Array array = result.array;
  const Shape item = array.operand.largest();
  const bool turns = delivery.by_rows && item.rows > 1 && item.cols > 1;
  if (turns || !array.storage) {
    array = detail::copied(context, turns ? array.operand.t() : array.operand,
                           detail::ops::Part::all, "copy");
  }
  const bool is_batch = array.operand.table != nullptr;
  elements_ = all_elements(array);
  if (elements_.location != delivery.location) {
    Array moved =
        detail::raw::allocate(context, delivery.location, elements_.type, elements_.shape());
    detail::raw::copy(context, elements_, moved);
    array = std::move(moved);
    elements_ = array;
  }
  owner_ = detail::share_owner(elements_);

  if (is_batch && delivery.is_ragged) {
    shape_ = {static_cast<std::size_t>(elements_.rows)};
  } else if (is_batch || result.form == Form::numbers) {
    shape_.assign(leading.begin(), leading.end());
  }
  if (!is_batch || !delivery.is_ragged) {
    if (result.form == Form::vector) shape_.push_back(item.rows * item.cols);
    if (result.form == Form::matrix)
      shape_.insert(shape_.end(), {std::size_t(item.rows), std::size_t(item.cols)});
  }
  strides_.resize(shape_.size());
  for (std::size_t axis = shape_.size(), step = 1; axis-- > 0;
       step *= std::max<std::size_t>(shape_[axis], 1))
    strides_[axis] = static_cast<std::int64_t>(step);
  if (!delivery.by_rows && result.form == Form::matrix && item.rows > 1 && item.cols > 1) {
    strides_.end()[-2] = 1;
    strides_.back() = item.rows;
  }
}

nb::object Output::to_python(const Delivery& delivery, const nb::object& stream) const {
  const nb::capsule kept(new Kept{stream, owner_},
                         [](void* own) noexcept { delete static_cast<Kept*>(own); });
  const auto wrapped = [&]<class Framework>(Framework /*framework*/) {
    const bool is_resident = delivery.location == Location::device;
    return nb::cast(
        nb::ndarray<Framework>(elements_.data, shape_.size(), shape_.data(), kept, strides_.data(),
                               dlpack_type(elements_.type),
                               is_resident ? nb::device::cuda::value : nb::device::cpu::value,
                               is_resident ? delivery.device : 0),
        nb::rv_policy::reference);
  };
  if (delivery.wrapper == Delivery::Wrapper::numpy) return wrapped(nb::numpy{});
  if (delivery.wrapper == Delivery::Wrapper::capsule) return wrapped(nb::no_framework{});
  return wrapped(nb::array_api{});
}

}  // namespace plinalg::python
