// What a path says: the format, the compression and the array within the file.
#include <fmt/core.h>

#include <algorithm>

#include "io/formats.hpp"
#include "io/text.hpp"

namespace plinalg {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& path) { return io::lower_case(path.extension().string()); }

fs::path without_gzip(const fs::path& path) {
  return io::has_gzip_extension(path) ? path.stem() : path;
}

/// Harwell and Boeing's files end in their matrix's type, such as .rua for real, unsymmetric and
/// assembled.
bool is_matrix_type(std::string_view extension) {
  return extension.size() == 4 && io::contains("rcpi", extension[1]) &&
         io::contains("suhzr", extension[2]) && extension[3] == 'a';
}

}  // namespace

bool io::has_gzip_extension(const fs::path& path) { return extension_of(path) == ".gz"; }

std::string io::bare_name(const fs::path& path) { return without_gzip(path).stem(); }

std::optional<FileFormat> io::format_by_extension(const fs::path& path) {
  using enum FileFormat;
  static constexpr std::pair<std::string_view, FileFormat> known[] = {{".mtx", matrix_market},
                                                                      {".npy", npy},
                                                                      {".npz", npz},
                                                                      {".mat", matlab},
                                                                      {".csv", csv},
                                                                      {".tsv", tsv},
                                                                      {".txt", text},
                                                                      {".dat", text},
                                                                      {".tar", tar},
                                                                      {".tgz", tar},
                                                                      {".rb", rutherford_boeing},
                                                                      {".hb", rutherford_boeing}};
  const std::string extension = extension_of(without_gzip(path));
  for (const auto& [name, format] : known) {
    if (extension == name) return format;
  }
  return is_matrix_type(extension) ? std::optional(rutherford_boeing) : std::nullopt;
}

FileFormat format_of(const fs::path& path) {
  if (const auto format = io::format_by_extension(path)) return *format;
  throw FileError(
      fmt::format("{}: the extension picks the format, and must be .mtx, .npy, .npz, .mat, .csv, "
                  ".tsv, .txt, .dat, .rb, .hb or .tar, with or without .gz after it",
                  path.string()));
}

fs::path file_of(const fs::path& path) {
  const std::string& whole = path.native();
  std::error_code absent;
  if (!io::contains(whole, ':') || fs::exists(path, absent)) return path;
  for (auto colon = whole.find(':'); colon < whole.size() - 1; colon = whole.find(':', colon + 1)) {
    fs::path file = whole.substr(0, colon);
    if (file == "-" || (fs::exists(file, absent) && !fs::is_directory(file, absent))) return file;
  }
  return path;
}

std::size_t io::choose_array(const InputFile& file, const std::vector<std::string>& names,
                             const std::string& wanted) {
  if (names.empty()) file.fail(0, "it holds no array of numbers");
  if (wanted.empty() && names.size() == 1) return 0;
  const auto matches = wanted.empty() ? 0 : std::ranges::count(names, wanted);
  if (matches == 1)
    return static_cast<std::size_t>(std::ranges::find(names, wanted) - names.begin());
  if (matches > 1) file.fail(0, fmt::format("{} of its arrays have that name", matches));
  constexpr std::size_t most_listed = 20;
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), most_listed); ++i) {
    list += (i == 0 ? "" : ", ") + printable(names[i]);
  }
  if (names.size() > most_listed) list += fmt::format(" and {} more", names.size() - most_listed);
  if (!wanted.empty()) file.fail(0, "there is no such array of numbers; the file holds " + list);
  file.fail(0, fmt::format("it holds {} arrays: {}; pick one, as in {}:{}", names.size(), list,
                           file.name(), printable(names.front())));
}

}  // namespace plinalg
