#include "io/npy_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "io/formats.hpp"
#include "io/text.hpp"

namespace plinalg::io {
namespace {

constexpr Index longest_header = 1 << 20;
constexpr std::size_t most_dimensions = 64;
constexpr auto known_types = std::to_array<std::string_view>(
    {"f2", "f4", "f8", "c8", "c16", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"});

/// Parses the Python dictionary that is the header.
class DictionaryParser {
 public:
  DictionaryParser(const InputFile& file, std::string_view text) : file_(file), rest_(text) {}

  NpyHeader parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<std::vector<Index>> shape;
    expect("{");
    while (!take("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (take("[")) file_.fail(0, "holds a structured array; save one plain numeric array");
        descr = string();
      } else if (key == "fortran_order") {
        fortran_order = take("True");
        if (!*fortran_order) expect("False");
      } else if (key == "shape") {
        shape = extents();
      } else {
        file_.fail(0, "the header has the unknown key " + excerpt(key));
      }
      if (!take(",") && !rest_.starts_with('}')) refuse("',' or '}'");
    }
    if (!descr || !fortran_order || !shape) {
      file_.fail(0, "the header lacks one of descr, fortran_order and shape");
    }
    return {.descr = std::string(*descr), .fortran_order = *fortran_order, .sizes = *shape};
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) const {
    file_.fail(0, fmt::format("the header has {} where {} belongs", excerpt(trim(rest_)), wanted));
  }

  bool take(std::string_view wanted) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(wanted.size());
    return true;
  }

  void expect(std::string_view wanted) {
    if (!take(wanted)) refuse(excerpt(wanted));
  }

  std::string_view string() {
    const bool single_quoted = take("'");
    if (!single_quoted && !take("\"")) refuse("a string");
    const std::size_t end = rest_.find(single_quoted ? '\'' : '"');
    if (end == std::string_view::npos) refuse("a closing quote");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::vector<Index> extents() {
    std::vector<Index> sizes;
    expect("(");
    while (!take(")")) {
      Index size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0 || size > max_extent) refuse("a size from 0 to 2^40");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      sizes.push_back(size);
      take("L");  // Python 2 wrote (3L, 4L).
      if (!take(",") && !rest_.starts_with(')')) refuse("',' or ')'");
    }
    if (sizes.size() > most_dimensions) refuse("a shape of at most 64 dimensions");
    return sizes;
  }

  const InputFile& file_;
  std::string_view rest_;
};

void interpret_type(const InputFile& file, NpyHeader& header) {
  std::string_view type = header.descr;
  header.swapped = type.starts_with(std::endian::native == std::endian::little ? '>' : '<');
  if (!type.empty() && contains("<>|=", type.front())) type.remove_prefix(1);
  if (std::ranges::find(known_types, type) == known_types.end()) {
    file.fail(0, fmt::format("holds {} of type {}; convert the array with astype(float) or "
                             "astype(complex) before saving it",
                             type.starts_with('O') ? "pickled objects" : "elements",
                             excerpt(header.descr)));
  }
  std::from_chars(type.data() + 1, type.data() + type.size(), header.item_bytes);
  const bool complex = type.front() == 'c';
  header.type = {complex ? 'f' : type.front(), header.item_bytes / (complex ? 2 : 1), complex};
}

/// Reads the bytes ahead of the dictionary. Returns their count and the dictionary's length.
std::pair<Index, Index> read_preamble(InputFile& file) {
  std::array<char, 8> start{};
  const std::string_view seen(start.data(), file.read(start.data(), start.size()));
  if (seen.starts_with("PK")) {
    file.fail(0, "is a ZIP archive such as numpy.savez writes; give it the extension .npz");
  }
  if (seen.size() < start.size() || !seen.starts_with(npy_magic)) {
    file.fail(0, "is not a .npy file: it begins with " + excerpt(seen));
  }
  const int major = static_cast<unsigned char>(start[6]);
  if (major < 1 || major > 3) {
    file.fail(0, fmt::format("is of .npy version {}; versions 1 to 3 can be read", major));
  }
  std::array<unsigned char, 4> bytes{};
  const std::size_t width = major == 1 ? 2 : 4;
  file.read(bytes.data(), width);
  Index length = 0;
  for (std::size_t i = 0; i < width; ++i) length |= Index{bytes[i]} << (8 * i);
  return {static_cast<Index>(start.size() + width), length};
}

}  // namespace

NpyHeader read_npy_dictionary(InputFile& file) {
  const auto [preamble, length] = read_preamble(file);
  const Index data_bytes = file.size() - preamble - length;
  if (data_bytes < 0) file.fail(0, "the file ends inside its header");
  if (length > longest_header) file.fail(0, "the header is longer than the limit of 1 MiB");
  std::string text(static_cast<std::size_t>(length), ' ');
  file.read(text.data(), text.size());
  NpyHeader header = DictionaryParser(file, text).parse();
  header.data_bytes = data_bytes;
  return header;
}

NpyHeader read_npy_header(InputFile& file) {
  NpyHeader header = read_npy_dictionary(file);
  interpret_type(file, header);
  const Index held = header.data_bytes / header.item_bytes;
  const bool empty = std::ranges::count(header.sizes, 0) > 0;
  header.elements = empty ? 0 : 1;
  for (const Index size : header.sizes) {
    if (!empty && size > held / header.elements) header.elements = held + 1;
    if (header.elements > held) break;
    header.elements *= size;
  }
  if (header.elements > held) {
    file.fail(0, fmt::format("the header promises {} values, but the file ends after {}",
                             header.sizes.empty() ? "1" : joined(header.sizes, "x"), held));
  }
  return header;
}

std::string joined(std::span<const Index> sizes, std::string_view joint) {
  std::string text;
  for (const Index size : sizes) text += fmt::format("{}{}", text.empty() ? "" : joint, size);
  return text;
}

}  // namespace plinalg::io
