// A file in Chrome's trace format. It is whole JSON after every event, so a crash loses nothing.
#pragma once

#include <chrono>
#include <fstream>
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
  /// False once the file cannot be written.
  bool add(const Event& event);

 private:
  std::mutex mutex_;
  std::ofstream file_;
  Clock::time_point opened_ = Clock::now();
  const char* separator_ = "";
};

}  // namespace plinalg::detail
