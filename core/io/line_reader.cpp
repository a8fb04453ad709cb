#include "io/line_reader.hpp"

#include <algorithm>
#include <cstring>

namespace plinalg::io {
namespace {

constexpr Index usual_buffer = 1 << 16;
constexpr std::size_t longest_line = std::size_t{1} << 29;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace

LineReader::LineReader(const InputFile& file)
    : file_(file), buffer_(static_cast<std::size_t>(std::min(file.size() + 1, usual_buffer)), 0) {
  refill();
  if (std::string_view(buffer_.data(), end_).starts_with(byte_order_mark)) {
    begin_ = byte_order_mark.size();
  }
}

std::size_t LineReader::find(char wanted) const {
  return std::min(std::string_view(buffer_.data(), end_).find(wanted, begin_), end_);
}

void LineReader::refill() {
  end_ -= begin_;
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_);
  begin_ = 0;
  if (end_ >= longest_line) file_.fail(number_ + 1, "the line is longer than the limit of 512 MiB");
  if (end_ > buffer_.size() / 2) buffer_.resize(std::min(2 * buffer_.size(), longest_line));
  end_ += file_.read(buffer_.data() + end_, buffer_.size() - end_);
  exhausted_ = end_ < buffer_.size();
  next_lf_ = find('\n');
  next_cr_ = find('\r');
  if (const std::size_t nul = find('\0'); nul < end_) {
    file_.fail(number_ + 1 + std::count(buffer_.data(), buffer_.data() + nul, '\n'),
               "holds a NUL byte, so it is not plain text; save it as UTF-8 or ASCII");
  }
}

bool LineReader::next(std::string_view& line) {
  if (next_lf_ < begin_) next_lf_ = find('\n');
  if (next_cr_ < begin_) next_cr_ = find('\r');
  // One byte past the line's end must be in view, since it may complete a CRLF.
  while (!exhausted_ && std::min(next_lf_, next_cr_) + 1 >= end_) refill();
  if (begin_ == end_) return false;
  const std::size_t stop = std::min(next_lf_, next_cr_);
  line = {buffer_.data() + begin_, stop - begin_};
  const bool crlf = next_cr_ + 1 == next_lf_;
  begin_ = std::min(stop + (crlf ? 2 : 1), end_);
  ++number_;
  return true;
}

}  // namespace plinalg::io
