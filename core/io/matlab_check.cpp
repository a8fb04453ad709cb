// After its header, a MAT-file of version 5 is a run of elements. Each has a tag with its type and
// its length, and an array is an element made of elements: flags, sizes, a name and the data.
#include <fmt/core.h>

#include <array>

#include "io/compression.hpp"
#include "io/matio.hpp"

namespace plinalg::io {
namespace {

constexpr Index header_bytes = 128;
constexpr Index variable_header_bytes = 20;
constexpr int deepest_nesting = 64;

struct Element {
  std::uint32_t type = 0;
  Index begin = 0;
  Index bytes = 0;
  /// Where the next one begins.
  Index next = 0;
};

/// The header ends with the version and the letters MI, in the file's byte order.
std::string header_end(const InputFile& file) {
  std::string bytes(4, '\0');
  file.read_at(header_bytes - 4, bytes.data(), bytes.size());
  return bytes;
}

Index bytes_per_number(std::uint32_t type) {
  // By the type's number, from MAT_T_INT8 to MAT_T_UINT64.
  constexpr std::array sizes{0, 1, 1, 2, 2, 4, 4, 4, 0, 8, 0, 0, 8, 8};
  return type < sizes.size() ? sizes[type] : 0;
}

std::uint32_t word_at(const InputFile& file, Index position, bool big_endian) {
  std::array<unsigned char, 4> bytes{};
  file.read_at(position, bytes.data(), bytes.size());
  std::uint32_t value = 0;
  for (std::size_t i = 0; i < 4; ++i) value = value << 8U | bytes[big_endian ? i : 3 - i];
  return value;
}

void check_count(const InputFile& file, std::size_t variables) {
  if (variables < max_members) return;
  file.fail(0, fmt::format("it has more than the limit of {} variables", max_members));
}

class Elements {
 public:
  explicit Elements(const InputFile& file)
      : file_(file), big_endian_(header_end(file).ends_with("MI")) {}

  [[nodiscard]] Element at(Index position, Index end) const {
    require(position + 8 <= end, "it ends inside an element");
    const std::uint32_t first = word(position);
    // Up to four bytes fit within the tag.
    if (first >> 16U != 0) {
      require(first >> 16U <= 4, "an element has an impossible tag");
      return {first & 0xFFFFU, position + 4, first >> 16U, position + 8};
    }
    const Index bytes = word(position + 4);
    require(position + 8 + bytes <= end, "it ends inside an element");
    return {first, position + 8, bytes,
            position + 8 + (first == MAT_T_COMPRESSED ? bytes : (bytes + 7) / 8 * 8)};
  }

  void check_array(const Element& array, int depth) {
    require(array.type == MAT_T_MATRIX, "an element is not an array");
    require(depth < deepest_nesting, "its arrays are nested too deeply");
    if (++arrays_ > 10 * max_members)
      file_.fail(0, "it has more than the limit of a million arrays");
    if (array.bytes == 0) return;
    const Index end = array.begin + array.bytes;
    const Element flags = at(array.begin, end);
    require(flags.bytes == 8, "an array has no flags");
    const std::uint32_t kind = word(flags.begin) & 0xFFU;
    // Functions and MATLAB's newer classes are laid out otherwise, and are never read.
    if (kind > MAT_C_UINT64) return;
    const Element sizes = at(flags.next, end);
    require(sizes.bytes <= 1024, "an array has too many dimensions");
    double count = 1;
    for (Index i = 0; i < sizes.bytes; i += 4) count *= word(sizes.begin + i);
    Index position = at(sizes.next, end).next;
    if (kind >= MAT_C_DOUBLE) {
      for (int parts = (word(flags.begin) & MAT_F_COMPLEX) != 0 ? 2 : 1; parts > 0; --parts) {
        const Element part = at(position, end);
        const auto each = static_cast<double>(bytes_per_number(part.type));
        require(each > 0 && count * each == static_cast<double>(part.bytes),
                "an array's sizes do not match its data");
        position = part.next;
      }
      return;
    }
    require(kind == MAT_C_SPARSE || count <= static_cast<double>(array.bytes),
            "an array's sizes do not match its data");
    int parts = 0;
    for (; position < end; ++parts) {
      const Element part = at(position, end);
      require(kind != MAT_C_SPARSE || bytes_per_number(part.type) > 0,
              "a sparse array holds no numbers");
      if (part.type == MAT_T_MATRIX) check_array(part, depth + 1);
      position = part.next;
    }
    // Rows, the columns' offsets, and real and imaginary parts.
    require(kind != MAT_C_SPARSE || parts == ((word(flags.begin) & MAT_F_COMPLEX) != 0 ? 4 : 3),
            "a sparse array lacks a part");
  }

 private:
  void require(bool holds, const char* cause) const {
    if (!holds) file_.fail(0, fmt::format("the file is damaged: {}", cause));
  }

  [[nodiscard]] std::uint32_t word(Index position) const {
    return word_at(file_, position, big_endian_);
  }

  const InputFile& file_;
  bool big_endian_;
  std::size_t arrays_ = 0;
};

void copy_into(InputFile& to, const InputFile& from, Index begin, Index end) {
  to.append_all([&](void* bytes, std::size_t room) {
    const std::size_t got =
        from.read_at(begin, bytes, std::min(room, static_cast<std::size_t>(end - begin)));
    begin += static_cast<Index>(got);
    return got;
  });
}

}  // namespace

bool is_matlab_4(const InputFile& file) {
  const std::uint32_t first = word_at(file, 0, false);
  return file.size() >= 4 && (first >> 16U == 0 || first << 16U == 0);
}

// Each variable begins with five numbers: its type, rows, columns, whether it is complex, and the
// length of its name. The type's decimal digits are the byte order, 0, the precision and the kind.
InputFile checked_matlab_4(const InputFile& file, std::set<std::string>& sparse) {
  constexpr std::array bytes_by_precision{8, 4, 4, 2, 2, 1, 0, 0, 0, 0};
  constexpr std::uint32_t sparse_kind = 2;
  const bool big_endian = word_at(file, 0, false) >> 16U != 0;
  std::vector<Index> sparse_types;
  std::size_t count = 0;
  for (Index position = 0; position < file.size();) {
    check_count(file, count++);
    const auto field = [&](Index i) { return word_at(file, position + 4 * i, big_endian); };
    const std::uint32_t type = field(0);
    const Index data = position + variable_header_bytes + field(4);
    const double bytes = static_cast<double>(field(1)) * field(2) * (field(3) != 0 ? 2 : 1) *
                         bytes_by_precision[type / 10 % 10];
    if (type / 100 != (big_endian ? 10 : 0) || field(4) == 0 ||
        static_cast<double>(file.size() - data) < bytes) {
      file.fail(0, "it is not a whole and sound MATLAB file");
    }
    if (type % 10 == sparse_kind) {
      std::string name(field(4), '\0');
      file.read_at(position + variable_header_bytes, name.data(), name.size());
      sparse.insert(name.substr(0, name.find('\0')));
      sparse_types.push_back(position + (big_endian ? 3 : 0));
    }
    position = data + static_cast<Index>(bytes);
  }
  if (sparse.empty()) return file;
  InputFile dense = file.unpacked(file.name());
  for (const Index lowest_byte : sparse_types) {
    copy_into(dense, file, dense.size(), lowest_byte);
    dense.append(
        std::string(1, static_cast<char>(word_at(file, lowest_byte, false) - sparse_kind)));
  }
  copy_into(dense, file, dense.size(), file.size());
  return dense;
}

bool is_matlab_5(const InputFile& file) {
  const std::string end = header_end(file);
  return end == std::string_view("\0\1IM", 4) || end == std::string_view("\1\0MI", 4);
}

InputFile checked_matlab_5(const InputFile& file, const ReadOptions& options) {
  std::vector<Element> variables;
  const Elements packed(file);
  for (Index position = header_bytes; position < file.size(); position = variables.back().next) {
    check_count(file, variables.size());
    variables.push_back(packed.at(position, file.size()));
  }
  InputFile plain = file.unpacked(file.name());
  copy_into(plain, file, 0, header_bytes);
  Elements unpacked(plain);
  Index position = header_bytes;
  for (const Element& variable : variables) {
    const Index start = plain.size();
    if (variable.type == MAT_T_COMPRESSED) {
      inflate_into(plain, file, variable.begin, variable.begin + variable.bytes, options);
    } else {
      copy_into(plain, file, position, variable.begin + variable.bytes);
    }
    const Element array = unpacked.at(start, plain.size());
    if (array.next < plain.size())
      file.fail(0, "the file is damaged: an array is longer than its tag says");
    plain.append(std::string(static_cast<std::size_t>(array.next - plain.size()), '\0'));
    unpacked.check_array(array, 0);
    position = variable.next;
  }
  return plain;
}

}  // namespace plinalg::io
