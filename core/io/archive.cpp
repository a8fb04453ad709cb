#include "io/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <unistd.h>

#include <clocale>
#include <cstdlib>
#include <plinalg/detail/fork_safety.hpp>

#include "io/compression.hpp"
#include "io/shared_library.hpp"

namespace plinalg::io {
namespace {

struct Libarchive {
  SharedLibrary library;
  PLINALG_IMPORT(archive_error_string);
  PLINALG_IMPORT(archive_entry_new);
  PLINALG_IMPORT(archive_entry_free);
  PLINALG_IMPORT(archive_entry_filetype);
  PLINALG_IMPORT(archive_entry_pathname);
  PLINALG_IMPORT(archive_entry_size);
  PLINALG_IMPORT(archive_entry_set_mode);
  PLINALG_IMPORT(archive_entry_set_pathname);
  PLINALG_IMPORT(archive_entry_set_size);
  PLINALG_IMPORT(archive_read_new);
  PLINALG_IMPORT(archive_read_free);
  PLINALG_IMPORT(archive_read_support_format_tar);
  PLINALG_IMPORT(archive_read_support_format_zip_seekable);
  PLINALG_IMPORT(archive_read_open_fd);
  PLINALG_IMPORT(archive_read_next_header);
  PLINALG_IMPORT(archive_read_data);
  PLINALG_IMPORT(archive_write_new);
  PLINALG_IMPORT(archive_write_free);
  PLINALG_IMPORT(archive_write_set_format_zip);
  PLINALG_IMPORT(archive_write_zip_set_compression_store);
  PLINALG_IMPORT(archive_write_set_bytes_in_last_block);
  PLINALG_IMPORT(archive_write_open);
  PLINALG_IMPORT(archive_write_header);
  PLINALG_IMPORT(archive_write_data);
  PLINALG_IMPORT(archive_write_close);
};

const Libarchive& libarchive(const std::string& file) {
  const detail::ForkDelay delay;
  static const Libarchive functions{{PLINALG_LIBARCHIVE, file}};
  return functions;
}

/// For the calls that read or write a header. They convert names to and from the thread's locale,
/// and fail where that is ASCII. They also take the C library's locks on time zones and on iconv.
class HeaderScope {
 public:
  HeaderScope() {
    static const auto utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = ::uselocale(utf8);
  }
  HeaderScope(const HeaderScope&) = delete;
  HeaderScope& operator=(const HeaderScope&) = delete;
  ~HeaderScope() { ::uselocale(previous_); }

 private:
  detail::ForkDelay delay_;
  locale_t previous_;
};

std::shared_ptr<archive> owned(archive* made, int (*free)(archive*)) {
  if (made == nullptr) throw std::bad_alloc();
  return {made, [free](archive* handle) {
            const detail::ForkDelay iconv_takes_a_lock;
            free(handle);
          }};
}

std::string last_error(const Libarchive& lib, archive* handle) {
  const char* message = lib.archive_error_string(handle);
  return message != nullptr ? printable(message) : "it ends too soon";
}

/// The count in the ZIP64 record that ends an archive of many members, or 0 without one.
std::uint64_t stated_members(const InputFile& zip) {
  constexpr Index end_records_bytes = 98;
  constexpr std::size_t count_at = 32;
  std::string record(count_at + 8, '\0');
  zip.read_at(std::max<Index>(zip.size() - end_records_bytes, 0), record.data(), record.size());
  if (!record.starts_with("PK\6\6")) return 0;
  std::uint64_t count = 0;
  for (std::size_t i = record.size(); i-- > count_at;) {
    count = count << 8U | static_cast<unsigned char>(record[i]);
  }
  return count;
}

}  // namespace

ArchiveReader::ArchiveReader(const InputFile& file, FileFormat format)
    : file_(file), format_(format) {
  const auto check_count = [&](std::uint64_t count) {
    if (count <= max_members) return;
    file.fail(0, fmt::format("it has more than the limit of {} members", max_members));
  };
  // libarchive goes through a ZIP's whole directory before it gives the first member.
  if (format != FileFormat::tar) check_count(stated_members(file));
  restart();
  while (const auto member = next()) {
    members_.push_back(*member);
    check_count(members_.size());
  }
  restart();
}

void ArchiveReader::restart() {
  constexpr std::size_t block_bytes = 1 << 16;
  const Libarchive& lib = libarchive(file_.name());
  archive_ = owned(lib.archive_read_new(), lib.archive_read_free);
  (format_ == FileFormat::tar ? lib.archive_read_support_format_tar
                              : lib.archive_read_support_format_zip_seekable)(archive_.get());
  ::lseek(file_.descriptor(), 0, SEEK_SET);
  if (lib.archive_read_open_fd(archive_.get(), file_.descriptor(), block_bytes) != ARCHIVE_OK) {
    fail();
  }
}

std::optional<ArchiveReader::Member> ArchiveReader::next() {
  const Libarchive& lib = libarchive(file_.name());
  const HeaderScope scope;
  for (archive_entry* entry = nullptr;;) {
    const int status = lib.archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) return std::nullopt;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail();
    const char* name = lib.archive_entry_pathname(entry);
    if (name == nullptr) fail();
    if (lib.archive_entry_filetype(entry) != AE_IFREG) continue;
    return Member{name, lib.archive_entry_size(entry)};
  }
}

void ArchiveReader::read(std::size_t number, std::string name,
                         const std::function<void(InputFile&)>& use) {
  for (; passed_ <= number; ++passed_) {
    if (!next()) fail();
  }
  const auto read_data = libarchive(file_.name()).archive_read_data;
  Index left = members_[number].size;
  const auto stream = [&](void* to, std::size_t bytes) {
    std::size_t done = 0;
    while (done < bytes) {
      const auto got = read_data(archive_.get(), static_cast<char*>(to) + done, bytes - done);
      if (got < 0) fail();
      if (got == 0) break;
      done += static_cast<std::size_t>(got);
    }
    left -= static_cast<Index>(done);
    if (left < 0) file_.fail(0, "the archive is damaged: a member is longer than its stated size");
    return done;
  };
  InputFile member = file_.part(std::move(name), left, stream);
  use(member);
  std::array<char, 1 << 14> rest;
  while (stream(rest.data(), rest.size()) > 0) continue;
}

void ArchiveReader::fail() const {
  file_.fail(0, fmt::format("it is not a whole and sound {} archive: {}",
                            format_ == FileFormat::tar ? "tar" : "ZIP",
                            last_error(libarchive(file_.name()), archive_.get())));
}

ZipWriter::ZipWriter(const ByteSink& sink, std::string file) : sink_(sink), file_(std::move(file)) {
  const Libarchive& lib = libarchive(file_);
  archive_ = owned(lib.archive_write_new(), lib.archive_write_free);
  // No exception may cross libarchive. After one, the rest of the archive is dropped.
  const auto write = [](archive*, void* writer, const void* bytes, std::size_t count) {
    auto& self = *static_cast<ZipWriter*>(writer);
    try {
      if (!self.sink_error_) self.sink_({static_cast<const char*>(bytes), count});
    } catch (...) {
      self.sink_error_ = std::current_exception();
    }
    return static_cast<la_ssize_t>(count);
  };
  check(lib.archive_write_set_format_zip(archive_.get()) == ARCHIVE_OK &&
        lib.archive_write_zip_set_compression_store(archive_.get()) == ARCHIVE_OK &&
        lib.archive_write_set_bytes_in_last_block(archive_.get(), 1) == ARCHIVE_OK &&
        lib.archive_write_open(archive_.get(), this, nullptr, write, nullptr) == ARCHIVE_OK);
}

void ZipWriter::write_header(const std::string& name, Index size) {
  const Libarchive& lib = libarchive(file_);
  const HeaderScope scope;
  if (std::mbstowcs(nullptr, name.c_str(), 0) == static_cast<std::size_t>(-1)) {
    refuse_to_write(file_, fmt::format("the name {} is not UTF-8", excerpt(name)));
  }
  const std::shared_ptr<archive_entry> entry(lib.archive_entry_new(), lib.archive_entry_free);
  if (!entry) throw std::bad_alloc();
  lib.archive_entry_set_pathname(entry.get(), name.c_str());
  lib.archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  lib.archive_entry_set_size(entry.get(), size);
  check(lib.archive_write_header(archive_.get(), entry.get()) == ARCHIVE_OK);
}

void ZipWriter::add(const std::string& name, Index size, const Writer& write) {
  const Libarchive& lib = libarchive(file_);
  write_header(name, size);
  write([&](std::string_view bytes) {
    check(lib.archive_write_data(archive_.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  });
}

void ZipWriter::finish() {
  check(libarchive(file_).archive_write_close(archive_.get()) == ARCHIVE_OK);
}

void ZipWriter::check(bool done) const {
  if (sink_error_) std::rethrow_exception(sink_error_);
  if (!done) refuse_to_write(file_, last_error(libarchive(file_), archive_.get()));
}

}  // namespace plinalg::io
