#include "libraries.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>

namespace plinalg::dropin {
namespace {

using Path = std::array<char, PATH_MAX>;

pthread_mutex_t walking = PTHREAD_MUTEX_INITIALIZER;
void lock() { pthread_mutex_lock(&walking); }
void unlock() { pthread_mutex_unlock(&walking); }

// A child forked during another thread's walk would inherit the loader's lock, held.
[[gnu::constructor]] void keep_forks_out_of_walks() { pthread_atfork(lock, unlock, unlock); }

/// Calls `visit(library)` until it returns true. It may not call the loader, which is locked.
template <class Visit>
bool any_library(Visit visit) {
  const auto each = [](dl_phdr_info* library, std::size_t /*size*/, void* state) -> int {
    return (*static_cast<Visit*>(state))(*library);
  };
  lock();
  const bool found = dl_iterate_phdr(each, &visit) != 0;
  unlock();
  return found;
}

const ElfW(Phdr) * segment_at(const dl_phdr_info& library, const void* address) {
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - library.dlpi_addr;
  for (const ElfW(Phdr) & segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz) return &segment;
  }
  return nullptr;
}

bool is_plugin(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return std::strstr(slash != nullptr ? slash : path, "plinalg_backend_") != nullptr;
}

void copy_path(const dl_phdr_info& library, Path& path) {
  std::snprintf(path.data(), path.size(), "%s", library.dlpi_name);
}

struct Place {
  /// Empty for the program itself, and for code that was generated at run time.
  Path path{};
  std::uintptr_t first = 0;
  std::uintptr_t size = 1;
};

Place place_of(const void* address) {
  Place place{.first = reinterpret_cast<std::uintptr_t>(address)};
  any_library([&](const dl_phdr_info& library) {
    const ElfW(Phdr)* segment = segment_at(library, address);
    if (segment == nullptr) return false;
    copy_path(library, place.path);
    place.first = library.dlpi_addr + segment->p_vaddr;
    place.size = segment->p_memsz;
    return true;
  });
  return place;
}

Place own_place() { return place_of(reinterpret_cast<void*>(&find_target)); }

/// The symbol in a loaded library or in those that it needs. A library that has it stays loaded.
void* symbol_in(const Path& path, const char* name) {
  void* library = path[0] != '\0' ? dlopen(path.data(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (library == nullptr) return nullptr;
  void* symbol = dlsym(library, name);
  if (symbol != nullptr && place_of(symbol).first != own_place().first) return symbol;
  dlclose(library);
  return nullptr;
}

void* symbol_in_any(const char* name, bool plugins) {
  Path path{};
  for (int wanted = 0;; ++wanted) {
    int passed = 0;
    const bool exists = any_library([&](const dl_phdr_info& library) {
      if (is_plugin(library.dlpi_name) != plugins || passed++ < wanted) return false;
      copy_path(library, path);
      return true;
    });
    if (!exists) return nullptr;
    if (void* symbol = symbol_in(path, name)) return symbol;
  }
}

void* find_function(const char* name, const Path& caller, bool for_plugin) {
  void* function = nullptr;
  if (for_plugin && is_plugin(caller.data())) function = symbol_in(caller, name);
  if (for_plugin && function == nullptr) function = symbol_in_any(name, true);
  if (function == nullptr) function = dlsym(RTLD_NEXT, name);
  // An interpreter opens its modules privately, so that their BLAS is not among the next.
  if (function == nullptr) function = symbol_in(caller, name);
  // After a tail call, the caller that we see is not the one that was linked with BLAS.
  if (function == nullptr) function = symbol_in_any(name, false);
  // A program that looks its routines up by name finds ours, and may never load its own.
  for (const char* usual : {"libblas.so.3", "liblapack.so.3", "libopenblas.so.0"}) {
    void* library = function == nullptr ? dlopen(usual, RTLD_LAZY) : nullptr;
    if (library != nullptr) function = dlsym(library, name);
  }
  return function;
}

/// Asks for the largest of a number of elements that is 1 in 32 bits and negative in 64.
bool has_wide_integers(const void* function) {
  using Isamax = int (*)(const void* n, const float* x, const void* increment);
  void* symbol = symbol_in(place_of(function).path, "isamax_");
  // A LAPACK that is linked to no BLAS gets the program's.
  if (symbol == nullptr) symbol = dlsym(RTLD_DEFAULT, "isamax_");
  const auto isamax = reinterpret_cast<Isamax>(symbol);
  alignas(8) const std::array<int, 2> count{1, -1};
  alignas(8) const std::array<int, 2> increment{1, 0};
  const float element = 1;
  return isamax != nullptr && isamax(count.data(), &element, increment.data()) == 0;
}

}  // namespace

Target* find_target(const char* name, const void* caller, bool for_plugin) {
  const Place place = place_of(caller);
  void* function = find_function(name, place.path, for_plugin);
  void* memory = std::malloc(sizeof(Target));
  if (function == nullptr || memory == nullptr) {
    dprintf(STDERR_FILENO, "plinalg: error: %s was called, but %s\n", name,
            function == nullptr ? "no BLAS or LAPACK library has it" : "memory has run out");
    _exit(127);  // as the loader does
  }
  symbol_in(place_of(function).path, name);  // keeps its library loaded
  auto* target =
      new (memory) Target{place.first, place.size, function, has_wide_integers(function)};
  dlerror();  // The failed look-ups are no concern of the program's.
  return target;
}

bool is_called_by_plugin() {
  // LAPACK's deepest chains, from a driver down to a product, are about half as long.
  std::array<void*, 32> frames{};
  const std::span callers(frames.data(), backtrace(frames.data(), frames.size()));
  return any_library([&](const dl_phdr_info& library) {
    return is_plugin(library.dlpi_name) && std::ranges::any_of(callers, [&](const void* caller) {
             return segment_at(library, caller) != nullptr;
           });
  });
}

void* open_sibling(const char* file) {
  // The loader knows the folder even if its path was relative to a directory since left.
  Path path{};
  void* self = dlopen(own_place().path.data(), RTLD_LAZY | RTLD_NOLOAD);
  if (self == nullptr || dlinfo(self, RTLD_DI_ORIGIN, path.data()) != 0) return nullptr;
  const std::size_t length = std::strlen(path.data());
  std::snprintf(path.data() + length, path.size() - length, "/%s", file);
  return dlopen(path.data(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace plinalg::dropin
