// Views of DLPack tensors, and tensors of plinalg's matrices. Neither copies an element, and
// neither waits: the elements of a GPU tensor are ordered on the context's stream.
#pragma once

// A framework's own copy of the header serves as well, if it is included first.
#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif

#include <plinalg/context.hpp>
#include <plinalg/detail/interop.hpp>

namespace plinalg {
namespace detail {

/// DLManagedTensorVersioned, which headers before DLPack 1.0 lack.
template <class Managed>
concept VersionedTensor = requires(Managed& managed) {
  managed.version.major;
  managed.flags;
};
inline constexpr std::uint32_t dlpack_major = 1;
inline constexpr std::uint64_t dlpack_read_only = 1;

template <Storable T>
inline constexpr DLDataType dlpack_type{
    ComplexElement<T> ? kDLComplex : (RealElement<T> ? kDLFloat : kDLInt), 8 * sizeof(T), 1};

[[noreturn]] inline void refuse_tensor(const std::string& cause) {
  throw ArgumentError("from_dlpack: " + cause);
}

inline std::string dlpack_type_name(DLDataType type) {
  constexpr const char* codes[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  const std::string bits = std::to_string(type.bits);
  const std::string name = type.code < std::size(codes)
                               ? codes[type.code] + bits
                               : bits + " bits of type code " + std::to_string(type.code);
  return type.lanes == 1 ? name : name + "x" + std::to_string(type.lanes);
}

inline Location dlpack_location(const Context& context, DLDevice device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return Location::host;
  if (device.device_type == kDLCUDAManaged) return context.location();
  if (device.device_type != kDLCUDA) {
    refuse_tensor("device type " + std::to_string(static_cast<int>(device.device_type)) +
                  " is neither the CPU nor CUDA");
  }
  const std::optional<int> own = context.device();
  if (own != device.device_id) {
    refuse_tensor("the tensor is on GPU " + std::to_string(device.device_id) + " but the context " +
                  (own ? "uses GPU " + std::to_string(*own) : "has no GPU"));
  }
  return Location::device;
}

/// One allocation for a tensor, the arrays that it points to, and its matrix or view.
template <class Managed, class Kept>
struct ExportedTensor {
  Kept kept;
  Managed managed;
  std::int64_t shape[2];
  std::int64_t strides[2];
};

}  // namespace detail

/// A view of a tensor of T with two dimensions, or one (a column), or none. It borrows: the caller
/// still calls a managed tensor's deleter. Throws `ArgumentError` for another type, rank or GPU,
/// and for a negative stride.
template <class T>
MatrixView<T> from_dlpack(const Context& context, const DLTensor& tensor) {
  constexpr DLDataType wanted = detail::dlpack_type<std::remove_const_t<T>>;
  const DLDataType found = tensor.dtype;
  if (found.code != wanted.code || found.bits != wanted.bits || found.lanes != 1) {
    detail::refuse_tensor("the tensor holds " + detail::dlpack_type_name(found) + ", not " +
                          detail::dlpack_type_name(wanted));
  }
  if (tensor.ndim < 0 || tensor.ndim > 2) {
    detail::refuse_tensor("the tensor has " + std::to_string(tensor.ndim) +
                          " dimensions, but a matrix has at most 2");
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) detail::refuse_tensor("the shape is null");
  const Location location = detail::dlpack_location(context, tensor.device);

  const Shape shape{tensor.ndim > 0 ? tensor.shape[0] : 1, tensor.ndim > 1 ? tensor.shape[1] : 1};
  // A tensor without strides is compact and row-major.
  Index strides[2] = {shape.cols, 1};
  if (tensor.strides != nullptr) std::copy_n(tensor.strides, tensor.ndim, strides);
  char* first = static_cast<char*>(tensor.data);
  if (first != nullptr) first += tensor.byte_offset;
  if (reinterpret_cast<std::uintptr_t>(first) % alignof(T) != 0) {
    detail::refuse_tensor("the first element is not aligned for its type");
  }
  return detail::foreign_view(reinterpret_cast<T*>(first), shape, strides[0], strides[1], location);
}

/// The same for a DLManagedTensor or a DLManagedTensorVersioned. A read-only one needs a const T.
template <class T, class Managed>
requires requires(const Managed& managed) { managed.dl_tensor; }
MatrixView<T> from_dlpack(const Context& context, const Managed& managed) {
  if constexpr (detail::VersionedTensor<Managed>) {
    if (managed.version.major != detail::dlpack_major) {
      detail::refuse_tensor("the tensor has DLPack version " +
                            std::to_string(managed.version.major) + ", not 1");
    }
    if (!std::is_const_v<T> && (managed.flags & detail::dlpack_read_only) != 0) {
      detail::refuse_tensor("the tensor is read-only; ask for const elements");
    }
  }
  return from_dlpack<T>(context, managed.dl_tensor);
}

/// A new tensor of two dimensions, whose receiver calls its deleter. It keeps the elements of
/// plinalg's matrices alive until then. Throws `ArgumentError` for a conjugated view, and
/// for GPU memory if the context has no GPU.
template <class Managed = DLManagedTensor, detail::OneMatrix X>
[[nodiscard]] Managed* to_dlpack(const Context& context, X&& x) {
  constexpr bool read_only = std::is_const_v<detail::StoredIn<X>>;
  static_assert(!read_only || detail::VersionedTensor<Managed>,
                "only a DLManagedTensorVersioned can say that its elements are read-only");
  static_assert(!read_only || detail::Lasting<X>, "a const matrix cannot be moved into a tensor");
  const auto view = x.view();
  detail::require_unconjugated("to_dlpack", view);
  DLDevice device{kDLCPU, 0};
  if (view.location() == Location::device) {
    const std::optional<int> ordinal = context.device();
    if (!ordinal) detail::refuse_view("to_dlpack", view, "it is on a GPU but the context has none");
    device = {kDLCUDA, *ordinal};
  }

  using Kept = std::conditional_t<detail::Lasting<X>, ViewOf<X>, X>;
  using Exported = detail::ExportedTensor<Managed, Kept>;
  const DLTensor tensor{.data = view.operand().empty() ? nullptr : view.operand().data,
                        .device = device,
                        .ndim = 2,
                        .dtype = detail::dlpack_type<ElementOf<X>>};
  auto* exported = new Exported{.kept = std::forward<X>(x),
                                .managed = {.dl_tensor = tensor},
                                .shape = {view.rows(), view.cols()},
                                .strides = {view.row_stride(), view.col_stride()}};
  Managed& managed = exported->managed;
  managed.dl_tensor.shape = exported->shape;
  managed.dl_tensor.strides = exported->strides;
  managed.manager_ctx = exported;
  managed.deleter = [](Managed* self) { delete static_cast<Exported*>(self->manager_ctx); };
  if constexpr (detail::VersionedTensor<Managed>) {
    managed.version = {detail::dlpack_major, 0};
    managed.flags = read_only ? detail::dlpack_read_only : 0;
  }
  return &managed;
}

}  // namespace plinalg
