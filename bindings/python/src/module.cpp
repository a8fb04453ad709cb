// The extension plinalg._core. _core.pyi has its types.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <plinalg/conformance.hpp>

#include "context.hpp"
#include "gil.hpp"

namespace plinalg::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ArgumentError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const OutOfMemoryError& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  }
}

void define_context(nb::module_& module) {
  nb::enum_<Delivery::Wrapper>(module, "Wrapper")
      .value("numpy", Delivery::Wrapper::numpy)
      .value("capsule", Delivery::Wrapper::capsule)
      .value("dlpack_object", Delivery::Wrapper::dlpack_object);
  // A conversion would copy a GPU's array on no stream in particular.
  const auto exact = nb::arg().noconvert();
  const auto any = nb::arg();
  const auto or_none = nb::arg().none();
  nb::class_<PythonContext>(module, "Context")
      .def(nb::init<const std::string&, std::optional<int>, std::optional<std::uintptr_t>,
                    nb::object, Delivery::Wrapper>(),
           any, or_none, or_none, or_none, any)
      .def("call", &PythonContext::call, any, exact, exact, any, any, any, any)
      .def("iterate", &PythonContext::iterate, any, exact, or_none, exact, any, or_none, any, any,
           or_none, any)
      .def("wait", &PythonContext::wait);
}

nb::list backends() {
  std::vector<BackendInfo> found;
  {
    const WithoutGil released;
    found = list_backends();
  }
  nb::list rows;
  for (const BackendInfo& each : found)
    rows.append(nb::make_tuple(each.name, each.available, each.description));
  return rows;
}

nb::tuple verify(const std::string& backend, const std::string& filter, bool quick) {
  conformance::Report report;
  {
    const WithoutGil released;
    report = conformance::verify({.backend = backend, .filter = filter, .quick = quick});
  }
  if (!report.unavailable.empty()) throw BackendError(backend + ": " + report.unavailable);
  nb::list cases;
  for (const conformance::CaseResult& each : report.cases)
    cases.append(nb::make_tuple(each.name, name_of(each.outcome), each.detail));
  return nb::make_tuple(report.backend, cases);
}

}  // namespace
}  // namespace plinalg::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's own signature
NB_MODULE(_core, module) {
  using namespace plinalg::python;
  // Other threads' contexts may outlive the interpreter.
  nb::set_leak_warnings(false);
  const nb::exception<plinalg::BackendError> failed(module, "BackendError", PyExc_RuntimeError);
  nb::register_exception_translator(translate);
  module.attr("version") = PLINALG_VERSION;
  define_context(module);
  module.def("backends", backends);
  module.def("verify", verify);
}
