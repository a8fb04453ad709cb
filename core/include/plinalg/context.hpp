#pragma once

#include <functional>
#include <optional>
#include <plinalg/arguments.hpp>
#include <string>

namespace plinalg {
namespace detail {
class Engine;
class Tape;
}  // namespace detail

struct ContextOptions {
  /// "auto", which the variable PLINALG_BACKEND overrides, a backend's name or a plugin's path.
  std::string backend = "auto";
  /// Makes it an error, not a warning, to use the CPU in place of a GPU.
  bool strict = false;
  /// If false, a call that the named backend cannot run itself throws `UnsupportedError`.
  bool fallback = true;
  /// The GPU's ordinal, as is the 1 in "cuda:1". By default the local MPI rank's GPU, or else 0.
  std::optional<int> device;
  /// The program's own cudaStream_t, which must outlive the context and its matrices.
  std::optional<void*> stream;
  Math math = Math::full;
  /// The most bytes that the context may hold on its GPU; 0 for no limit.
  Index memory_limit = 0;
  /// Receives warnings in place of standard error.
  std::function<void(const std::string&)> on_warning;

  // Ways to find a bug, which PLINALG_TRACE, PLINALG_CHECK and PLINALG_SHADOW also switch on.
  // docs/troubleshooting.md describes them.
  /// Prints a line per call to standard error, and a summary at the end.
  bool trace = false;
  /// Writes the calls to this file in Chrome's trace format, and prints the summary.
  std::string trace_file;
  /// Waits after each call, guards and poisons memory, tests pointers, and warns of the first NaN.
  bool check = false;
  /// Reruns each call on the CPU, and warns of the first that differs.
  bool shadow = false;
  /// Where a new folder with that call's inputs is made.
  std::string shadow_folder = ".";

  /// The most threads that a call on the CPU uses. With 0 that is the variable PLINALG_THREADS, or
  /// else the cores that this thread's affinity mask and the cgroup's quota allow.
  int threads = 0;
};

/// What a context has done so far.
struct Usage {
  struct Share {
    std::string backend;
    Index calls = 0;
    double flops = 0;
  };
  /// The backends that ran something, the one with the most flops first.
  std::vector<Share> backends;
  /// Copies between the host and the GPU.
  Index transfers = 0;
  Index bytes_to_device = 0;
  Index bytes_to_host = 0;
  /// Blocks obtained for matrices, tables, plans and workspaces.
  Index allocations = 0;
};

/// In-place calls that can be run again: a CUDA graph on a GPU, plain calls on the CPU. It keeps
/// their matrices alive, though not memory that the program has lent, and rereads resident scalars.
class PLINALG_API Recording {
 public:
  explicit Recording(std::shared_ptr<detail::Tape> tape) : tape_(std::move(tape)) {}

  /// Queues the calls on their context, and returns without waiting for the GPU.
  void replay() const;

 private:
  std::shared_ptr<detail::Tape> tape_;
};

/// Chooses backends, and owns their handles, stream and workspaces. Copies of a context are that
/// same context. Threads that share one take turns, and different contexts run in parallel.
class PLINALG_API Context {
 public:
  Context() : Context(ContextOptions{}) {}
  // A template, or GCC would find `Context({.strict = true})` ambiguous.
  template <class Name>
  requires std::constructible_from<std::string, const Name&>
  explicit Context(const Name& backend)
      : Context(ContextOptions{.backend = std::string(backend)}) {}
  explicit Context(ContextOptions options);
  // With no move, a context is never left empty.
  Context(const Context&) = default;
  Context& operator=(const Context&) = default;
  ~Context() = default;

  /// One side per item, from integers on the host.
  template <
      class Range = std::initializer_list<Index>,
      std::integral Integer = std::iter_value_t<decltype(std::begin(std::declval<const Range&>()))>>
  Sizes sizes(const Range& sides, const SizesOptions& options = {}) {
    if constexpr (Storable<Integer> && std::contiguous_iterator<decltype(std::begin(sides))>) {
      return sizes_of(col_major(std::data(sides), std::ssize(sides), 1).operand(), options, false);
    } else {
      return sizes(std::vector<Index>(std::begin(sides), std::end(sides)), options);
    }
  }
  /// The same from a vector of `std::int32_t` or `std::int64_t`, which may be resident. Without a
  /// bound it is read now, which waits.
  template <Input X>
  requires(std::integral<ElementOf<X>> && !Batched<X>) Sizes
      sizes(const X& sides, const SizesOptions& options = {}) {
    return sizes_of(detail::operand_of(sides), options, true);
  }

  /// A resident copy of a matrix or a batch.
  template <Input X>
  Result<ElementOf<X>, X> upload(const X& x) {
    return Result<ElementOf<X>, X>(copy_to(location(), detail::operand_of(x)));
  }
  /// A resident batch from a range of matrices or views of any sizes, in one transfer.
  template <class Range, Input X = std::iter_value_t<decltype(std::declval<Range&>().begin())>>
  requires(!Batched<X>) Batch<ElementOf<X>> upload(const Range& items) {
    return Batch<ElementOf<X>>(upload_items(dtype_of<ElementOf<X>>, operands_of(items).list));
  }

  /// A batch of existing matrices or views, all on the host or all on the GPU. No element is
  /// copied, and the batch keeps them alive.
  template <class Range, class View = ViewOf<decltype(*std::declval<Range&>().begin())>>
  auto batch(Range&& items) {
    using T = std::remove_pointer_t<decltype(std::declval<View>().data())>;
    const detail::Array array = gather_views(dtype_of<ElementOf<View>>, operands_of(items).list);
    return BatchView<T>(array);
  }

  /// A host copy of any view. Waits.
  template <Input X>
  auto download(const X& x) {
    if constexpr (Batched<X>) {
      const detail::Operand batch = detail::operand_of(x);
      return detail::host_items<ElementOf<X>>(
          batch, [&](std::span<const detail::Operand> items) { copy_into(batch, items); });
    } else {
      auto result = HostMatrix<ElementOf<X>>::uninitialised({x.rows(), x.cols()});
      copy_into(detail::operand_of(x), detail::operand_of(result));
      return result;
    }
  }

  template <Storable T>
  Matrix<T> zeros(Index rows, Index cols) {
    return Matrix<T>(filled(dtype_of<T>, Shape{rows, cols}, 0));
  }
  template <Storable T>
  Batch<T> zeros(std::span<const Shape> shapes) {
    return Batch<T>(filled(dtype_of<T>, shapes));
  }
  /// At least one side must be a `Sizes`.
  template <Storable T>
  Batch<T> zeros(const Sizes& rows, const Sizes& cols) {
    return Batch<T>(filled(dtype_of<T>, rows, cols));
  }
  template <Storable T>
  Batch<T> zeros(Index count, Index rows, Index cols) {
    return zeros<T>(Sizes(count, rows), Sizes(cols));
  }
  template <Element T>
  Matrix<T> identity(Index size) {
    return Matrix<T>(filled(dtype_of<T>, Shape{size, size}, 1));
  }

  /// Returns once all queued work is done.
  void wait();
  /// The seconds that `work` and everything it queues take. Waits.
  double time(const std::function<void()>& work);
  /// Gathers the in-place calls that `work` makes on this context, without running them. Throws
  /// `ArgumentError` for a call that cannot be recorded.
  [[nodiscard]] Recording record(const std::function<void()>& work);

  /// Where `upload` and `zeros` put their data. Under "auto" this starts the GPU, if there is one.
  [[nodiscard]] Location location() const;
  /// The cudaStream_t that orders the context's work; null without a GPU.
  [[nodiscard]] void* stream() const;
  /// The ordinal of the context's GPU; empty without one.
  [[nodiscard]] std::optional<int> device() const;
  /// "auto", or the backend in use: the one asked for, or the CPU's if that is unavailable.
  [[nodiscard]] std::string backend() const;
  /// The backend that ran the latest operation; empty before the first.
  [[nodiscard]] std::string last_backend() const;
  [[nodiscard]] Usage usage() const;

  /// For the library's own use.
  [[nodiscard]] detail::Engine& engine() const { return *engine_; }

 private:
  struct Operands {
    std::vector<detail::Operand> list;
    /// A range may make each of its items on the spot.
    std::vector<std::shared_ptr<const detail::Owner>> owners;
  };

  template <class Range>
  static Operands operands_of(Range& items) {
    constexpr bool holds_items = std::is_reference_v<decltype(*items.begin())> &&
                                 std::forward_iterator<decltype(items.begin())>;
    Operands operands;
    if constexpr (requires { items.size(); })
      operands.list = detail::room_for<detail::Operand>(items.size());
    for (const auto& item : items) {
      operands.list.push_back(detail::operand_of(item));
      if (!holds_items) operands.owners.push_back(detail::share_owner(operands.list.back()));
    }
    return operands;
  }

  Sizes sizes_of(const detail::Operand& sides, const SizesOptions& options, bool may_reread);
  detail::Array filled(DType type, const Sizes& rows, const Sizes& cols);
  detail::Array copy_to(Location location, const detail::Operand& source);
  void copy_into(const detail::Operand& source, const detail::Operand& destination);
  void copy_into(const detail::Operand& source, std::span<const detail::Operand> items);
  detail::Array upload_items(DType type, std::span<const detail::Operand> items);
  detail::Array gather_views(DType type, std::span<const detail::Operand> items);
  detail::Array filled(DType type, Shape shape, double diagonal);
  detail::Array filled(DType type, std::span<const Shape> shapes);

  std::shared_ptr<detail::Engine> engine_;
};

/// A plugin file, and whether it works on this machine.
struct BackendInfo {
  std::string name;
  std::string path;
  /// "host", "cuda", or empty for a file that did not load.
  std::string domain;
  bool available = false;
  /// The hardware and libraries in use, or why the backend is unavailable.
  std::string description;
  /// A fault in the machine's set-up that costs speed, with its fix; or empty.
  std::string advice;
};

/// Loads and starts every plugin that can be found. Throws `BackendError` if there is none.
PLINALG_API std::vector<BackendInfo> list_backends();

}  // namespace plinalg
