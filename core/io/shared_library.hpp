// libarchive and matio bring some forty libraries with them, which would add a third to the time of
// a small command and crowd every program that links plinalg. So they are opened at first use.
#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <plinalg/error.hpp>

namespace plinalg::io {

/// A library that stays loaded.
class SharedLibrary {
 public:
  /// Looks where the build found it, and then in the system's usual places.
  SharedLibrary(const std::filesystem::path& path, const std::string& file) : file_(file) {
    handle_ = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr) handle_ = ::dlopen(path.filename().c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr) fail();
  }

  template <class Pointer>
  Pointer find(const char* name) const {
    void* function = ::dlsym(handle_, name);
    if (function == nullptr) fail();
    return reinterpret_cast<Pointer>(function);
  }

 private:
  [[noreturn]] void fail() const {
    throw FileError(file_ + ": this format needs a library that must be installed: " + ::dlerror());
  }

  std::string file_;
  void* handle_;
};

/// Declares, in a struct that has a `library`, a pointer with the function's own name and type.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define PLINALG_IMPORT(function) \
  decltype(&::function) function = library.find<decltype(&::function)>(#function)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace plinalg::io
