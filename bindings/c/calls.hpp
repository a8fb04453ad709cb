// What stands behind the handles, and the guard around every call.
#pragma once

#include <plinalg.h>

#include <cstring>
#include <plinalg/status.hpp>

struct plinalg_context {
  plinalg::Context context;
  bool checks = true;
};

struct plinalg_array {
  plinalg::detail::Array array;
  /// That of the call which made it; null for a view.
  std::shared_ptr<const plinalg::Status> status;
};

namespace plinalg::c {

/// The code of the exception that is being handled, whose message it keeps.
plinalg_code code_of_exception() noexcept;

template <class Work>
plinalg_code guarded(const Work& work) noexcept {
  try {
    work();
    return PLINALG_OK;
  } catch (const std::exception&) {
    return code_of_exception();
  }
}

/// Throws if the pointer is null.
template <class T>
T& given(T* pointer, const char* what) {
  if (pointer == nullptr) throw ArgumentError(std::string(what) + " is null");
  return *pointer;
}

/// C may pass any number for an enumeration. Throws unless it lies from `first` to `last`.
template <class Enumeration>
int known(const Enumeration& value, int first, int last, const char* what) {
  int number = 0;
  std::memcpy(&number, &value, sizeof number);
  if (number < first || number > last)
    throw ArgumentError(std::to_string(number) + " is no " + what);
  return number;
}

}  // namespace plinalg::c
