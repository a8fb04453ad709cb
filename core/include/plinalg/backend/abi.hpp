// The binary interface between the core and a plugin. Only plain structs and codes cross it.
// Structs grow at the end, and zero in a new field means the old behaviour.
#pragma once

#include <plinalg/backend/operand.hpp>

namespace plinalg::backend {

inline constexpr std::uint32_t abi_major = 2;
inline constexpr std::uint32_t abi_minor = 0;

/// The memory domain that the core supplies itself.
inline constexpr const char* host_domain = "host";

enum class Code : std::int32_t {
  ok = 0,
  unsupported = 1,
  unavailable = 2,
  out_of_memory = 3,
  failed = 4,
  /// The device is of no more use to this process.
  lost = 5,
};

/// What a factorization writes to its status operand, an i32 per item. A positive value is the
/// column, counted from 1, at which the matrix proved singular or indefinite.
namespace status {
inline constexpr std::int32_t ok = 0;
inline constexpr std::int32_t not_finite = -1;
inline constexpr std::int32_t not_converged = -2;
inline constexpr std::int32_t not_hermitian = -3;
// Only the core and fused drivers write these.
inline constexpr std::int32_t near_singular = -4;
inline constexpr std::int32_t out_of_range = -5;
inline constexpr std::int32_t ill_conditioned = -7;
/// An eigenvalue is negative.
inline constexpr std::int32_t indefinite = -8;
/// The LU factors have lost a row of the matrix to rounding.
inline constexpr std::int32_t unstable = -9;
/// A fused driver leaves the item to the core.
inline constexpr std::int32_t undecided = -6;
}  // namespace status

/// A validated operation. Everything it points to is borrowed until the function returns.
struct Call {
  std::uint32_t size = sizeof(Call);
  std::uint32_t operation = 0;
  /// The type and the extent (the larger side, of any item) of the first matrix operand.
  DType type = DType::f64;
  Index extent = 0;
  std::uint32_t operand_count = 0;
  std::uint32_t option_count = 0;
  const Operand* operands = nullptr;
  const Index* options = nullptr;
  /// Items in the batch; 1 for single matrices.
  Index count = 1;
  /// The work and the operands' size, over all items.
  double flops = 0;
  double bytes = 0;
  /// For a batch, a slot in which `run` may leave a plan. The core passes the same slot to every
  /// call with the same layouts and options, and in the end hands its content to `discard`.
  /// A plan may rely on layouts but never on addresses. Null for single matrices.
  void** plan = nullptr;
  /// Those of the item with the most work. For a long ragged batch, all four are estimates.
  double largest_flops = 0;
  double largest_bytes = 0;
  /// These shapes may well not come again, so a plan must repay itself in this very call.
  bool is_one_off = false;

  /// Whether `test`, such as `&Operand::is_uniform`, holds for every operand or for any.
  [[nodiscard]] bool all(bool (Operand::*test)() const) const {
    return std::all_of(operands, operands + operand_count,
                       [&](const Operand& x) { return (x.*test)(); });
  }
  [[nodiscard]] bool any(bool (Operand::*test)() const) const {
    return std::any_of(operands, operands + operand_count,
                       [&](const Operand& x) { return (x.*test)(); });
  }
};

enum class Answer : std::int32_t {
  unknown = 0,   ///< the backend lacks this operation for this type
  declined = 1,  ///< it has it, but cannot run this call
  accepted = 2,
};

/// A backend's answer to "can you run this call, and at what cost?". The core zeroes it first.
struct Offer {
  std::uint32_t size = sizeof(Offer);
  Answer answer = Answer::unknown;
  /// The expected run time with the operands in place. Infinity makes the backend a last resort.
  double seconds = 0;
  /// Items of a larger extent are to go to another backend; 0 for no limit.
  Index max_extent = 0;
  /// Why the call was declined. A string that lives as long as the plugin.
  const char* reason = nullptr;
  /// Bit i asks the core to pass operand i as a plain column-major copy.
  std::uint32_t repack = 0;
  /// The call waits for the device, so it cannot be recorded.
  bool waits = false;
};

enum class MemoryKind : std::int32_t { device = 0, pinned = 1 };

/// Copies between host elements, however they lie, and part of their packed form. Any number of
/// threads may copy different parts at once. A part must not split an element. Each run holds whole
/// elements, and so does any multiple of 16 bytes.
struct Packer {
  void (*pack)(const Packer* self, Index offset, Index bytes, void* to) noexcept = nullptr;
  void (*unpack)(const Packer* self, Index offset, Index bytes,
                 const void* from) noexcept = nullptr;
  /// For a backend that has a faster copy: so many bytes from `offset` on, perhaps none, already
  /// lie at `*address` as they would be packed.
  Index (*find_packed)(const Packer* self, Index offset, const void** address) noexcept = nullptr;
};

/// A copy of `runs` runs of `run_bytes` each between the host and the device.
struct Transfer {
  std::uint32_t size = sizeof(Transfer);
  Location destination = Location::device;
  void* to = nullptr;
  const void* from = nullptr;
  Index run_bytes = 0;
  Index runs = 0;
  Index to_pitch = 0;
  Index from_pitch = 0;
  /// Unless null, an event after which no queued work uses the device's side, so that the copy may
  /// run beside the later work.
  void* after = nullptr;
  /// Unless null, it stands for the host's side, whose address is then null. Its packed form is the
  /// runs back to back.
  const Packer* packer = nullptr;
  /// No queued work writes the source of this upload, and only queued work will read the
  /// destination. So the backend may copy the source aside, and return without waiting.
  bool may_be_queued = false;
  /// Unless null, this downloads one run of 32-bit words. A backend that finds them all zero may
  /// set the flag instead of copying them.
  bool* is_all_zero = nullptr;
};

/// Facts about a started backend. Its strings live as long as the backend.
struct Identity {
  std::uint32_t size = sizeof(Identity);
  std::int32_t ordinal = 0;
  /// The hardware and the libraries in use.
  const char* description = nullptr;
  /// A fault in the machine's set-up that costs speed, with its fix; or null.
  const char* advice = nullptr;
  /// The queue that work is ordered on, such as a cudaStream_t.
  void* stream = nullptr;
  /// How often the backend's memory domain has allocated for this context.
  Index allocations = 0;
};

/// One backend, started for one context. `release` and `discard` may come from any thread; the
/// other functions come from one thread at a time. Work on device memory is queued in order.
class LinAlgBackend {
 public:
  virtual void destroy() noexcept = 0;
  virtual void identify(Identity* identity) noexcept = 0;
  /// The cause of the last code other than `ok`, valid until the next call.
  virtual const char* last_error() noexcept = 0;

  /// Backends of one domain and context accept each other's memory.
  virtual Code allocate(MemoryKind kind, Index bytes, void** memory) noexcept = 0;
  /// Takes effect after the work that is already queued.
  virtual void release(MemoryKind kind, void* memory) noexcept = 0;
  /// Returns once the host side has been read or written.
  virtual Code transfer(const Transfer* transfer) noexcept = 0;

  /// Must not touch the operands' elements, which may be elsewhere or not yet allocated.
  virtual Code offer(const Call* call, Offer* offer) noexcept = 0;
  virtual Code run(const Call* call) noexcept = 0;

  virtual Code wait() noexcept = 0;
  virtual Code record_event(void** event) noexcept = 0;
  /// Waits for `later`, then gives the time between the two.
  virtual Code seconds_between(void* earlier, void* later, double* seconds) noexcept = 0;

  /// Between these two, calls on any backend of the domain are gathered instead of run.
  virtual Code begin_capture() noexcept = 0;
  virtual Code end_capture(void** graph) noexcept = 0;
  virtual Code replay(void* graph) noexcept = 0;

  /// Destroys a plan, an event or a graph that this backend made.
  virtual void discard(void* object) noexcept = 0;

  /// Gives the bytes from `address` to the end of its allocation, or 0 if the device cannot reach
  /// it. Returns `unsupported` if the backend cannot tell.
  virtual Code locate(const void* address, Index* bytes) noexcept = 0;
  /// Opens a named range for a profiler, or with null closes the latest.
  virtual void mark(const char* name) noexcept = 0;

  /// Makes both transfers, in either order or at once. Neither writes what the other reads.
  virtual Code exchange(const Transfer* upload, const Transfer* download) noexcept = 0;

  /// A number for the graph that the program itself is capturing from the context's stream, or 0.
  /// Meanwhile the core sends only what it could record.
  virtual std::uint64_t program_capture() noexcept = 0;
  /// Whether that graph can still run. Until it cannot, the core keeps what its calls used.
  virtual bool graph_lives(std::uint64_t graph) noexcept = 0;

 protected:
  ~LinAlgBackend() = default;
};

struct StartOptions {
  std::uint32_t size = sizeof(StartOptions);
  std::int32_t ordinal = 0;
  /// Backends started with the same value belong to one context and share its stream and memory.
  std::uint64_t context = 0;
  /// The user's stream, used when `adopt_stream` is set (null is a valid stream).
  void* stream = nullptr;
  Math math = Math::full;
  bool adopt_stream = false;
  /// Unless 0, it asks for workspaces that are poisoned and have guards this wide, and for `wait`
  /// to fail if a guard has been written.
  Index guard_bytes = 0;
  /// `ordinal` is a local MPI rank, to be taken modulo the number of devices.
  bool wrap_ordinal = false;
  /// Unless 0, what would take the context's device memory past this is `out_of_memory`.
  Index memory_limit = 0;
  /// The most host threads that a call may compute on, the caller's included; 0 for no limit.
  std::int32_t threads = 0;
};

/// What a plugin says of itself before any hardware is touched. It lives as long as the plugin.
struct Plugin {
  std::uint32_t major = abi_major;
  std::uint32_t minor = abi_minor;
  const char* name = nullptr;
  const char* domain = host_domain;
  /// Decides between equal costs, and the order of fallback: highest first.
  std::int32_t priority = 0;
  /// The cost of the first `start` in a process, and the speed of a large copy to or from the
  /// domain.
  double startup_seconds = 0;
  double transfer_bytes_per_second = 0;
  /// On failure `*reason` is valid until this thread starts another backend.
  Code (*start)(const StartOptions* options, LinAlgBackend** backend,
                const char** reason) noexcept = nullptr;
};

inline constexpr const char* entry_point_name = "plinalg_plugin";

}  // namespace plinalg::backend

/// The one symbol that a plugin defines and exports.
extern "C" PLINALG_API const plinalg::backend::Plugin* plinalg_plugin() noexcept;
