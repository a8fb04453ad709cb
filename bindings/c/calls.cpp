// Codes, messages and contexts.
#include "calls.hpp"

namespace plinalg::c {
namespace {

// It cannot throw, as a string could.
thread_local std::array<char, 1024> message{};

plinalg_code noted(plinalg_code code, std::string_view cause) {
  message.at(cause.copy(message.data(), message.size() - 1)) = '\0';
  return code;
}

plinalg_code create(const char* backend, ContextOptions options, plinalg_context** context) {
  return guarded([&] {
    given(context, "the place for the context") = nullptr;
    if (backend != nullptr) options.backend = backend;
    *context = new plinalg_context{Context(std::move(options))};
  });
}

}  // namespace

plinalg_code code_of_exception() noexcept {
  try {
    throw;
  } catch (const NumericalError& error) {
    return noted(PLINALG_MATRIX_FAILED, error.what());
  } catch (const ArgumentError& error) {
    return noted(PLINALG_BAD_ARGUMENT, error.what());
  } catch (const OutOfMemoryError& error) {
    return noted(PLINALG_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return noted(PLINALG_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return noted(PLINALG_BACKEND_FAILED, error.what());
  }
}

}  // namespace plinalg::c

using plinalg::c::given;
using plinalg::c::guarded;

const char* plinalg_message() { return plinalg::c::message.data(); }

plinalg_code plinalg_create_context(const char* backend, plinalg_context** context) {
  return plinalg::c::create(backend, {}, context);
}

plinalg_code plinalg_create_context_on_stream(const char* backend, int device, void* stream,
                                              plinalg_context** context) {
  return plinalg::c::create(backend, {.device = device, .stream = stream}, context);
}

plinalg_code plinalg_set_checks(plinalg_context* context, int checks) {
  return guarded([&] { given(context, "the context").checks = checks != 0; });
}

plinalg_code plinalg_wait(plinalg_context* context) {
  return guarded([&] { given(context, "the context").context.wait(); });
}

void plinalg_destroy_context(plinalg_context* context) { delete context; }
