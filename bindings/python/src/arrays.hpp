// From DLPack arrays to operands, and from results back.
#pragma once

#include <nanobind/ndarray.h>

#include "functions/functions.hpp"

namespace plinalg::python {

namespace nb = nanobind;
using bindings::Array;
using bindings::Operand;
using Tensor = nb::ndarray<nb::ro>;
using SideList = nb::ndarray<const std::int32_t, nb::ndim<1>, nb::device::cpu>;

/// Thrown for an input whose layout no view can describe. Python then passes a compact copy.
struct NeedsCopy {
  std::size_t input;
};

/// Views of a call's inputs. One of a single dimension is a ragged batch, and takes the next two
/// lists of sides. The others have their leading dimensions broadcast. It needs no GIL.
class Inputs {
 public:
  /// With `as_batch`, even a single matrix becomes one.
  Inputs(Context& context, std::span<const Tensor> tensors, std::span<const SideList> sides,
         bool as_batch);

  std::vector<std::size_t> leading;
  std::vector<Operand> operands;
  /// One for each list of sides. Those from `first_spare` on belong to no input.
  std::vector<Sizes> sizes;
  std::size_t first_spare = 0;

 private:
  void broadcast(std::span<const std::size_t> dimensions);
  Array stack(Context& context, const Tensor& tensor, bool may_share) const;

  std::vector<Array> views_;
};

/// How a result is to lie, and what Python receives.
struct Delivery {
  enum class Wrapper { numpy, capsule, dlpack_object };

  Wrapper wrapper = Wrapper::numpy;
  bool by_rows = false;
  /// A batch comes as one dimension. It must be `by_rows`.
  bool is_ragged = false;
  Location location = Location::host;
  int device = 0;
};

/// A result that is ready to be handed over.
class Output {
 public:
  /// It needs no GIL.
  Output(Context& context, const bindings::Result& result, std::span<const std::size_t> leading,
         const Delivery& delivery);

  /// The array keeps `stream` alive.
  [[nodiscard]] nb::object to_python(const Delivery& delivery, const nb::object& stream) const;

 private:
  Operand elements_;
  std::shared_ptr<const detail::Owner> owner_;
  std::vector<std::size_t> shape_;
  std::vector<std::int64_t> strides_;
};

Location location_of(const Tensor& tensor);
DType type_of(const Tensor& tensor);

}  // namespace plinalg::python
