// PLINALG_TRACE: what each call did, and in the end what is worth changing.
#pragma once

#include <map>
#include <plinalg/detail/fork_safety.hpp>

#include "layers/trace_file.hpp"
#include "routing/router.hpp"

namespace plinalg::detail {

/// A call, as messages name it.
struct Label {
  Index number = 0;
  std::string title;
  std::string shapes;

  /// "call 7, gemm f64 A 4x3, B 3x2, C 4x2".
  [[nodiscard]] std::string text() const;
};

class Tracer {
 public:
  /// `file_name` may be empty.
  Tracer(bool prints_lines, const std::string& file_name);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  void begin(const Label& label);
  void routed(const std::string& backend, const Reason& reason);
  /// `note` stands in for the route of a call that had none, or tells how it failed.
  void end(const std::string& note);
  /// Within a call or on its own.
  void transferred(const backend::Transfer& transfer, Clock::time_point start);

  /// Prints what has happened since the last summary, if anything has.
  void summarise();

 private:
  struct Traffic {
    Index up = 0;
    Index down = 0;

    void add(bool uploading, Index amount) { (uploading ? up : down) += amount; }
  };
  struct Current {
    Label label;
    Clock::time_point start;
    std::string backends;
    std::string routes;
    Traffic bytes;
  };
  struct BackendTotals {
    Index calls = 0;
    double seconds = 0;
  };
  /// The crossings of one and the same data.
  struct Repeat {
    Traffic times;
    std::string first;
  };
  struct Totals {
    std::map<std::string, BackendTotals> by_backend;
    std::map<std::string, Index> fallbacks;
    /// By size and hash.
    std::map<std::pair<Index, std::size_t>, Repeat> repeats;
    Index transfers = 0;
    Traffic bytes;
  };

  void emit(const TraceFile::Event& event, const std::string& line);
  void remember(const backend::Transfer& transfer);
  [[nodiscard]] std::string prefixed(const char* kind, const std::string& line) const;

  bool prints_lines_;
  TraceFile* file_;
  Index context_;
  std::optional<Current> current_;
  /// A context that is still in use at exit is summarised by the exiting thread.
  ForkSafeMutex mutex_;
  Totals totals_;
};

}  // namespace plinalg::detail
