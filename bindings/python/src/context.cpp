#include "context.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "gil.hpp"

namespace plinalg::python {
namespace {

struct Failures {
  void read(const Status& status) {
    if (status.ok()) return;
    const std::vector<ItemStatus> all = status.read();
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i].ok()) continue;
      if (items.empty()) first_cause = all[i].message();
      items.push_back(i);
    }
  }

  [[nodiscard]] nb::object to_python() const {
    if (items.empty()) return nb::none();
    nb::list numbers;
    for (const std::size_t item : items) numbers.append(item);
    return nb::make_tuple(numbers, first_cause);
  }

  std::vector<std::size_t> items;
  std::string first_cause;
};

template <class T>
std::span<const T> elements_of(const Tensor& tensor) {
  if (tensor.ndim() != 1 || type_of(tensor) != dtype_of<T> ||
      location_of(tensor) != Location::host || (tensor.size() > 1 && tensor.stride(0) != 1)) {
    throw ArgumentError("the arrays of a sparse matrix must be compact vectors on the host");
  }
  return {static_cast<const T*>(tensor.data()), tensor.size()};
}

detail::LinearOperator square_matrix(Context& context, const Csr& arrays) {
  const std::span offsets = elements_of<Index>(arrays[0]);
  const Index side = std::ssize(offsets) - 1;
  return with_element(type_of(arrays[2]), [&]<class T>(Type<T>) {
    return detail::LinearOperator{SparseMatrix<T>::from_csr(context, {side, side}, offsets,
                                                            elements_of<Index>(arrays[1]),
                                                            elements_of<T>(arrays[2]))
                                      .operand()};
  });
}

}  // namespace

PythonContext::PythonContext(const std::string& backend, std::optional<int> device,
                             std::optional<std::uintptr_t> stream, nb::object stream_owner,
                             Delivery::Wrapper wrapper)
    : stream_owner_(std::move(stream_owner)), wrapper_(wrapper), context_([&] {
        ContextOptions options{.backend = backend, .device = device};
        // NOLINTNEXTLINE(performance-no-int-to-ptr): frameworks give a stream as a number
        if (stream) options.stream = reinterpret_cast<void*>(*stream);
        options.on_warning = [warnings = warnings_](const std::string& message) {
          const std::lock_guard lock(warnings->mutex);
          warnings->messages.push_back(message);
        };
        const WithoutGil released;
        return Context(std::move(options));
      }()) {
  raise_warnings();
}

Delivery PythonContext::delivery_for(const Tensor& input, bool by_rows) const {
  return {.wrapper = wrapper_,
          .by_rows = by_rows,
          .location = location_of(input),
          .device = input.device_id()};
}

void PythonContext::raise_warnings() {
  std::vector<std::string> messages;
  {
    const std::lock_guard lock(warnings_->mutex);
    messages.swap(warnings_->messages);
  }
  for (const std::string& message : messages) {
    if (PyErr_WarnEx(PyExc_RuntimeWarning, ("plinalg: " + message).c_str(), 1) != 0)
      throw nb::python_error();
  }
}

nb::object PythonContext::call(std::string_view name, const std::vector<Tensor>& inputs,
                               const std::vector<SideList>& sides,
                               const std::vector<double>& options, bool as_batch, bool checks,
                               bool by_rows) {
  if (inputs.empty()) throw ArgumentError("there is no input");
  Delivery delivery = delivery_for(inputs.front(), by_rows || !sides.empty());
  delivery.is_ragged = !sides.empty();
  std::vector<Output> outputs;
  std::vector<Sizes> sizes;
  Failures failures;
  try {
    const WithoutGil released;
    Inputs views(context_, inputs, sides, as_batch);
    bindings::Call call{context_, views.operands, options,
                        std::span(views.sizes).subspan(views.first_spare)};
    bindings::run(name, call);
    for (const bindings::Result& result : call.results)
      outputs.emplace_back(context_, result, views.leading, delivery);
    if (checks && !views.leading.empty()) failures.read(call.status);
    if (checks && call.has_indices) context_.wait();
    sizes = std::move(views.sizes);
  } catch (const NeedsCopy& need) {
    return nb::int_(need.input);
  } catch (const NumericalError& error) {
    failures = {{0}, error.status().message()};
  }
  constexpr std::size_t most_recent_sizes = 16;
  for (Sizes& each : sizes) {
    if (each.each()) recent_sizes_.push_front(std::move(each));
    if (recent_sizes_.size() > most_recent_sizes) recent_sizes_.pop_back();
  }
  raise_warnings();
  nb::list results;
  for (const Output& output : outputs) results.append(output.to_python(delivery, stream_owner_));
  return nb::make_tuple(results, failures.to_python());
}

nb::tuple PythonContext::iterate(bool is_cg, const Csr& a, const std::optional<Csr>& preconditioner,
                                 const std::array<Tensor, 2>& b_and_guess, double tolerance,
                                 std::optional<Index> max_iterations, Index restart, bool jacobi,
                                 const std::optional<SideList>& blocks, bool by_rows) {
  const Delivery delivery = delivery_for(b_and_guess[0], by_rows);
  std::optional<Output> output;
  Convergence reached;
  std::optional<std::string> failure;
  try {
    const WithoutGil released;
    const Inputs views(context_, b_and_guess,
                       blocks ? std::span(&*blocks, 1) : std::span<const SideList>(), false);
    if (!views.leading.empty() || views.operands[0].type != type_of(a[2]) ||
        views.operands[1].type != type_of(a[2])) {
      throw ArgumentError("b and x0 must be single matrices of the sparse matrix's type");
    }
    const Array x = detail::copied(context_, views.operands[1], detail::ops::Part::all, "copy");
    detail::System system{square_matrix(context_, a), views.operands[0], x};
    if (preconditioner) system.preconditioner = square_matrix(context_, *preconditioner);
    IterativeOptions options{tolerance, max_iterations, jacobi, restart};
    if (blocks) options.jacobi_blocks = views.sizes.front();
    try {
      reached = (is_cg ? detail::cg : detail::gmres)(context_, system, options);
    } catch (const ConvergenceError& error) {
      reached = error.reached();
      failure = error.what();
    } catch (const NumericalError& error) {
      failure = error.what();
    }
    output.emplace(context_, bindings::Result{x}, views.leading, delivery);
  } catch (const NeedsCopy&) {
    throw ArgumentError("b and x0 must be compact");
  }
  raise_warnings();
  return nb::make_tuple(output->to_python(delivery, stream_owner_), reached.iterations, failure);
}

void PythonContext::wait() {
  const WithoutGil released;
  context_.wait();
}

}  // namespace plinalg::python
