// `plinalg run` becomes the program, with the drop-in preloaded.
#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <plinalg/context.hpp>
#include <sstream>

#include "../dropin/offload_min.hpp"
#include "commands.hpp"

namespace plinalg::cli {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

void prepend_to(const char* name, const std::string& entry) {
  const std::string list = variable(name);
  ::setenv(name, (list.empty() ? entry : entry + ':' + list).c_str(), 1);
}

void preload() {
  Dl_info core{};
  ::dladdr(reinterpret_cast<void*>(&list_backends), &core);
  const fs::path library =
      fs::absolute(core.dli_fname).parent_path() / "plinalg/libplinalg_dropin.so";
  if (!exists(library)) throw BackendError(fmt::format("run: {} is missing", library.string()));
  const fs::path path = fs::canonical(library.parent_path()) / library.filename();
  if (path.string().find_first_of(":;") != std::string::npos) {
    throw BackendError(fmt::format(
        "run: {} cannot be preloaded from a folder with : or ; in its path", path.string()));
  }
  // LD_PRELOAD is split at spaces too, but LD_LIBRARY_PATH is not.
  const bool has_space = path.string().find(' ') != std::string::npos;
  if (has_space) prepend_to("LD_LIBRARY_PATH", path.parent_path());
  prepend_to("LD_PRELOAD", has_space ? path.filename() : path);
}

/// Starting CUDA just to check its name would cost up to a second.
bool names_cuda(std::string_view backend) {
  const std::size_t last = backend.find_last_not_of("0123456789");
  if (last != std::string_view::npos && last + 1 < backend.size() && backend[last] == ':')
    backend = backend.substr(0, last);
  return backend == "cuda" || backend == "cuda-kernels";
}

/// The program may change its directory.
void make_plugin_path_absolute() {
  constexpr const char* name = "PLINALG_PLUGIN_PATH";
  std::istringstream list(variable(name));
  std::string folders;
  for (std::string entry; std::getline(list, entry, ':');) {
    if (entry.empty()) continue;
    const std::string folder = fs::absolute(entry);
    // The list cannot hold a folder with a colon in its path.
    folders +=
        (folders.empty() ? "" : ":") + (folder.find(':') == std::string::npos ? folder : entry);
  }
  if (!folders.empty()) ::setenv(name, folders.c_str(), 1);
}

void choose(std::string backend) {
  if (backend.empty()) backend = variable("PLINALG_BACKEND");
  if (backend.empty()) return;
  // The program may change its directory.
  if (backend.find('/') != std::string::npos || backend.ends_with(".so"))
    backend = fs::absolute(backend);
  ::setenv("PLINALG_BACKEND", backend.c_str(), 1);
  // A wrong name throws now. A missing GPU is for the program's first large call to tell.
  if (!names_cuda(backend)) const Context check({.on_warning = [](const std::string&) {}});
}

}  // namespace

int start_of_program(int argc, char** argv) {
  int i = 2;
  while (i < argc && argv[i][0] == '-' && argv[i] != std::string_view("--")) {
    i += argv[i] == std::string_view("--backend") ? 2 : 1;
  }
  return std::min(i, argc);
}

Exit run_program(const std::string& backend, char** words) {
  if (*words != nullptr && *words == std::string_view("--")) ++words;
  if (*words == nullptr) throw ArgumentError("run: name a program; see plinalg run --help");
  if (!dropin::offload_min()) throw ArgumentError(fmt::format("run: {}", dropin::offload_min_rule));
  make_plugin_path_absolute();
  choose(backend);
  preload();
  ::execvp(*words, words);
  throw ArgumentError(
      fmt::format("run: {} cannot be started: {}", *words, std::generic_category().message(errno)));
}

}  // namespace plinalg::cli
