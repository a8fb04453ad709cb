// ZIP and tar archives, through libarchive. Nothing is unpacked to disk.
#pragma once

#include "io/formats.hpp"

struct archive;

namespace plinalg::io {

class ArchiveReader {
 public:
  struct Member {
    std::string name;
    Index size = 0;
  };

  /// `format` is `npz` or `tar`.
  ArchiveReader(const InputFile& file, FileFormat format);

  /// The regular files, in the archive's order.
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

  /// Calls `use` with member `number`, and then checks its checksum. Numbers must ascend.
  void read(std::size_t number, std::string name, const std::function<void(InputFile&)>& use);

 private:
  void restart();
  std::optional<Member> next();
  [[noreturn]] void fail() const;

  const InputFile& file_;
  FileFormat format_;
  std::shared_ptr<archive> archive_;
  std::vector<Member> members_;
  std::size_t passed_ = 0;
};

/// Writes a ZIP archive without compression, as `numpy.savez` does.
class ZipWriter {
 public:
  ZipWriter(const ByteSink& sink, std::string file);
  ZipWriter(const ZipWriter&) = delete;
  ZipWriter& operator=(const ZipWriter&) = delete;
  ~ZipWriter() = default;

  void add(const std::string& name, Index size, const Writer& write);
  void finish();

 private:
  void write_header(const std::string& name, Index size);
  void check(bool done) const;

  const ByteSink& sink_;
  std::string file_;
  std::exception_ptr sink_error_;
  std::shared_ptr<archive> archive_;
};

}  // namespace plinalg::io
