#include "routing/plugins.hpp"

#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>
#include <map>
#include <plinalg/detail/fork_safety.hpp>
#include <sstream>

namespace plinalg::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view file_prefix = "plinalg_backend_";
constexpr std::string_view file_extension = ".so";

// Resolved as the library loads, since its path may be relative to a directory since left.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it fails only if that directory is gone
const fs::path own_folder = fs::absolute(boost::dll::this_line_location()).parent_path();

std::vector<fs::path> plugin_folders() {
  std::vector<fs::path> folders;
  const char* variable = std::getenv("PLINALG_PLUGIN_PATH");
  std::istringstream list(variable != nullptr ? variable : "");
  for (std::string entry; std::getline(list, entry, ':');) {
    // To a shell an empty entry is the working directory, which is never searched.
    if (!entry.empty()) folders.push_back(fs::absolute(entry));
  }
  folders.push_back((own_folder / "plinalg").lexically_normal());
  return folders;
}

std::string name_from_file(const fs::path& path) {
  const std::string stem = path.stem().string();
  return stem.starts_with(file_prefix) ? stem.substr(file_prefix.size()) : stem;
}

/// The loader maps a file's segments without looking at its size, so one that is cut short ends the
/// process with SIGBUS; and it would wait for ever on a pipe. Other faults are left to it.
void require_whole(const fs::path& path) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return;
  if (!fs::is_regular_file(path)) throw std::runtime_error("it is not a regular file");
  std::ifstream file(path, std::ios::binary);
  const auto read = [&](auto& record) {
    return file.read(reinterpret_cast<char*>(&record), sizeof record).good();
  };
  ElfW(Ehdr) header{};
  ElfW(Phdr) segment{};
  if (!read(header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_phentsize != sizeof segment)
    return;
  std::uintmax_t needed = header.e_phoff + header.e_phnum * sizeof segment;
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (int i = 0; i < header.e_phnum && read(segment); ++i) {
    needed = std::max<std::uintmax_t>(needed, segment.p_offset + segment.p_filesz);
  }
  if (const std::uintmax_t size = fs::file_size(path); size < needed) {
    throw std::runtime_error(fmt::format(
        "it is cut short: it has {} bytes but needs at least {}; copy or build it again", size,
        needed));
  }
}

const backend::Plugin* open(const fs::path& path) {
  require_whole(path);
  namespace mode = boost::dll::load_mode;
  const auto never_unload = static_cast<mode::type>(RTLD_NODELETE);
  const boost::dll::shared_library library(path, mode::rtld_now | mode::rtld_local | never_unload);
  if (!library.has(backend::entry_point_name)) {
    throw std::runtime_error(
        fmt::format("it is not a plugin: it does not export {}", backend::entry_point_name));
  }
  const auto* plugin = library.get<const backend::Plugin*()>(backend::entry_point_name)();
  if (plugin != nullptr && plugin->major != backend::abi_major) {
    throw std::runtime_error(fmt::format("it has ABI {}.{} but this plinalg needs {}.x; rebuild it",
                                         plugin->major, plugin->minor, backend::abi_major));
  }
  if (plugin == nullptr || plugin->name == nullptr || plugin->domain == nullptr ||
      plugin->start == nullptr) {
    throw std::runtime_error("its description lacks a name, a domain or a start function");
  }
  return plugin;
}

// Boost wraps the loader's own words, which are the useful part, in a misleading error code.
std::string loader_message(const std::system_error& error) {
  const std::string text = error.what();
  constexpr std::string_view marker = "(dlerror system message: ";
  const std::size_t first = text.find(marker);
  const std::size_t last = text.rfind(')');
  if (first == std::string::npos || last < first) return error.what();
  return text.substr(first + marker.size(), last - first - marker.size());
}

}  // namespace

const fs::path& library_folder() { return own_folder; }

const PluginFile& load_plugin(const fs::path& path) {
  static constinit ForkSafeMutex mutex;
  const std::lock_guard lock(mutex);
  // Never destroyed: a static matrix may need its plugin after main has returned.
  static auto& loaded = *new std::map<fs::path, PluginFile>;
  const fs::path absolute = fs::absolute(path).lexically_normal();
  PluginFile& file = loaded[absolute];
  if (!file.path.empty()) return file;

  file = {name_from_file(absolute), absolute};
  try {
    file.plugin = open(absolute);
    file.name = file.plugin->name;
  } catch (const std::system_error& error) {
    file.refusal = loader_message(error);
    // The loader's message begins with the file that it missed.
    if (file.refusal.find("cannot open shared object") != std::string::npos &&
        !file.refusal.starts_with(absolute.string())) {
      file.refusal += "; install that library, or add its folder to LD_LIBRARY_PATH";
    }
  } catch (const std::exception& error) {
    file.refusal = error.what();
  } catch (...) {
    file.refusal = "it threw an exception of an unknown type";
  }
  return file;
}

const PluginFile* find_plugin(std::string_view name) {
  for (const fs::path& folder : plugin_folders()) {
    const fs::path path = folder / fmt::format("{}{}{}", file_prefix, name, file_extension);
    std::error_code ignored;
    if (fs::exists(path, ignored)) return &load_plugin(path);
  }
  return nullptr;
}

std::vector<const PluginFile*> all_plugins() {
  std::map<fs::path, const PluginFile*> by_file_name;
  for (const fs::path& folder : plugin_folders()) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
      const fs::path name = entry.path().filename();
      if (name.string().starts_with(file_prefix) && name.extension() == file_extension &&
          !by_file_name.contains(name)) {
        by_file_name[name] = &load_plugin(entry.path());
      }
    }
  }
  std::vector<const PluginFile*> plugins;
  plugins.reserve(by_file_name.size());
  for (const auto& [name, file] : by_file_name) plugins.push_back(file);
  const auto priority = [](const PluginFile* file) {
    return file->plugin != nullptr ? file->plugin->priority : std::numeric_limits<int>::min();
  };
  std::sort(plugins.begin(), plugins.end(), [&](auto* first, auto* second) {
    if (priority(first) != priority(second)) return priority(first) > priority(second);
    return first->path.filename() < second->path.filename();
  });
  return plugins;
}

std::string searched_folders() {
  std::vector<std::string> folders;
  for (const fs::path& folder : plugin_folders()) folders.push_back(folder.string());
  return fmt::format("{}", fmt::join(folders, ", "));
}

}  // namespace plinalg::detail
