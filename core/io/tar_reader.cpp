// A matrix within a tar archive, which is how the SuiteSparse collection comes.
#include <algorithm>

#include "io/archive.hpp"
#include "io/compression.hpp"

namespace plinalg::io {

FileContents read_tar(const InputFile& file, const Request& request) {
  ArchiveReader archive(file, FileFormat::tar);
  std::vector<std::size_t> numbers;
  std::vector<std::string> paths;
  std::vector<std::string> names;
  std::vector<std::string> named_as_folder;
  for (std::size_t i = 0; i < archive.members().size(); ++i) {
    const std::filesystem::path path = archive.members()[i].name;
    const std::string name = bare_name(path);
    // macOS adds a hidden ._NAME for every file.
    if (name.starts_with('.') ||
        format_by_extension(path).value_or(FileFormat::tar) == FileFormat::tar) {
      continue;
    }
    numbers.push_back(i);
    paths.push_back(path);
    names.push_back(name);
    if (name == path.parent_path().filename()) named_as_folder.push_back(path);
  }
  // SuiteSparse has the matrix in NAME/NAME.mtx, beside right-hand sides and the like.
  const std::string& wanted =
      request.name.empty() && named_as_folder.size() == 1 ? named_as_folder[0] : request.name;
  std::vector<std::string> sorted = names;
  std::ranges::sort(sorted);
  const bool by_path = std::ranges::count(paths, wanted) > 0 ||
                       (std::ranges::adjacent_find(sorted) != sorted.end() &&
                        std::ranges::count(names, wanted) != 1);
  const std::size_t chosen = choose_array(file, by_path ? paths : names, wanted);
  check_unpacked(file, request.options,
                 static_cast<double>(archive.members()[numbers[chosen]].size), file.packed_size());
  InputFile member = file.unpacked(
      request.name.empty() ? file.name() + ':' + printable(paths[chosen]) : file.name());
  archive.read(numbers[chosen], member.name(), [&](InputFile& packed) {
    member.append_all([&](void* to, std::size_t bytes) { return packed.read(to, bytes); });
  });
  return read_format(member, format_by_extension(paths[chosen]),
                     {request.as, request.type, request.options});
}

}  // namespace plinalg::io
