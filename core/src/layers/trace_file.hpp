// A file in Chrome's trace format. It is whole JSON after every event, so a crash loses nothing.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <plinalg/types.hpp>
#include <string>

namespace plinalg::detail {

using Clock = std::chrono::steady_clock;

class TraceFile {
 public:
  /// The process's one writer of that file, in whose name "%p" stands for the process's number.
  /// Throws `FileError`.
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
  bool add(const Event& event);

 private:
  std::mutex mutex_;
  int descriptor_ = -1;
  Clock::time_point opened_ = Clock::now();
};

}  // namespace plinalg::detail
