// Finds and loads plugin files. A plugin is loaded once per process and never unloaded.
#pragma once

#include <filesystem>
#include <plinalg/backend/abi.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace plinalg::detail {

struct PluginFile {
  std::string name;
  std::filesystem::path path;
  /// Null if the file was refused.
  const backend::Plugin* plugin = nullptr;
  std::string refusal;

  [[nodiscard]] bool on_host() const {
    return std::string_view(plugin->domain) == backend::host_domain;
  }
};

/// Where libplinalg itself lies.
const std::filesystem::path& library_folder();

const PluginFile& load_plugin(const std::filesystem::path& path);

/// The plugin of that name in the first folder that has one, or null. Loads no other.
const PluginFile* find_plugin(std::string_view name);

/// Every plugin in the folders: by descending priority, and the refused ones last.
std::vector<const PluginFile*> all_plugins();

/// The folders in the order they are searched, for a message.
std::string searched_folders();

}  // namespace plinalg::detail
