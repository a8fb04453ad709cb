// A file in Chrome's trace format. It is whole JSON after every event, so a crash loses nothing.
#pragma once

#include <chrono>
#include <memory>
#include <plinalg/types.hpp>
#include <string>

namespace plinalg::detail {

using Clock = std::chrono::steady_clock;

class TraceFile {
 public:
  /// The process's one writer of that file, in whose name "%p" stands for the process's number.
  /// It starts the file afresh, unless another running process writes to it. Throws `FileError`.
  static TraceFile& open(std::string name);

  struct Event {
    const char* category;
    std::string name;
    std::string detail;
    Index track;
    Clock::time_point start;
    double seconds;
  };
  /// False if the file cannot take the event, and is left as it was.
  bool add(const Event& event) const;

 private:
  int descriptor_ = -1;
};

}  // namespace plinalg::detail
