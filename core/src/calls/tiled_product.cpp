#include "calls/tiled_product.hpp"

#include <set>

#include "calls/product_tiles.hpp"
#include "calls/staging.hpp"

namespace plinalg::detail {
namespace {

using Event = std::shared_ptr<void>;

/// Below this a product is staged whole.
constexpr Index least_bytes = Index{32} << 20U;
/// Larger tiles would save little traffic.
constexpr Index most_bytes = Index{8} << 30U;

/// The places of A, B and C among the request's operands.
constexpr std::array<std::size_t, 3> places{1, 2, 4};

/// Half of a limit is left to the backend's workspaces and the program's matrices.
Index budget_under(Index memory_limit) {
  return memory_limit > 0 ? std::min(memory_limit / 2, most_bytes) : most_bytes;
}

bool needs_repacking(const Route& route, std::size_t place) {
  return (route.offer.repack >> place & 1U) != 0;
}

HostProduct sizes_of(const ops::Gemm& op) {
  const auto bytes = [](const Operand& x) {
    return x.location == Location::host ? size_of(x.type) : 0;
  };
  return {{op.c.rows, op.c.cols, op.a.cols}, bytes(op.a), bytes(op.b), bytes(op.c)};
}

/// A tile on the device, and the event after which no queued work uses it.
struct Buffer {
  Array memory;
  Event idle;
  Operand tile;
  /// The part of the user's operand that the tile stands for.
  Operand origin;
};

/// A product's copies. A download waits for the next upload, so that the link works both ways.
class Traffic {
 public:
  Traffic(Engine& engine, const char* operation) : engine_(engine), operation_(operation) {}

  void upload(const Operand& from, const Operand& to, const Event& after) {
    const std::optional<backend::Transfer> direct = direct_transfer(from, to, after.get());
    if (!direct || !waiting_) return transfer(engine_, operation_, from, to, after.get());
    engine_.arrays().device_memory().exchange(*direct, *waiting_);
    waiting_.reset();
  }

  /// The buffer is in use until `flush`.
  void download(const Buffer& buffer) {
    flush();
    computed_ = buffer.idle;
    waiting_ = direct_transfer(buffer.tile, buffer.origin, computed_.get());
    if (!waiting_) transfer(engine_, operation_, buffer.tile, buffer.origin, computed_.get());
  }

  void flush() {
    if (waiting_) engine_.arrays().device_memory().transfer(*waiting_);
    waiting_.reset();
  }

 private:
  Engine& engine_;
  const char* operation_;
  std::optional<backend::Transfer> waiting_;
  Event computed_;
};

/// One operand's tiles, which take turns in two buffers. A resident operand needs none.
class Tiles {
 public:
  Tiles(Engine& engine, const char* operation, const Operand& whole, Shape most, bool plain)
      : whole_(whole), most_(most), plain_(plain) {
    if (whole.location == Location::device) return;
    for (std::size_t i = 0; i < (most == whole.shape() ? 1 : buffers_.size()); ++i) {
      buffers_.at(i).memory = engine.arrays().make(
          {operation, Location::device, whole.type, Lifetime::temporary}, most);
    }
  }

  /// The tile that starts at this element as a backend will see it, but without its elements.
  [[nodiscard]] Operand outline(Index row, Index col) const {
    const Operand part = part_at(row, col);
    if (whole_.location == Location::device) return part;
    const bool by_rows = !plain_ && !stored(part).is_plain();
    Operand tile = buffers_.at(turn_).memory.operand;
    tile.rows = part.rows;
    tile.cols = part.cols;
    tile.row_stride = by_rows ? part.cols : 1;
    tile.col_stride = by_rows ? 1 : part.rows;
    tile.conjugated = part.conjugated && !plain_;
    return tile;
  }

  /// That tile, uploaded if `read` and not there yet.
  Operand at(Index row, Index col, Traffic& traffic, bool read = true) {
    const Operand part = part_at(row, col);
    if (whole_.location == Location::device) return part;
    if (current().origin.data == part.data && current().origin.shape() == part.shape()) {
      return current().tile;
    }
    if (current().origin.present()) turn_ = 1 - turn_;
    Buffer& buffer = current();
    buffer.origin = part;
    buffer.tile = outline(row, col);
    if (read) traffic.upload(stored(part), stored(buffer.tile), buffer.idle);
    return buffer.tile;
  }

  Buffer& current() { return buffers_.at(turn_); }
  void set_all_idle(const Event& event) {
    for (Buffer& buffer : buffers_) buffer.idle = event;
  }

 private:
  [[nodiscard]] Operand part_at(Index row, Index col) const {
    return whole_.block(row, col, std::min(most_.rows, whole_.rows - row),
                        std::min(most_.cols, whole_.cols - col));
  }
  /// What keeps its layout keeps its conjugation as a flag.
  [[nodiscard]] Operand stored(Operand part) const {
    if (!plain_) part.conjugated = false;
    return part;
  }

  Operand whole_;
  Shape most_;
  bool plain_;
  std::array<Buffer, 2> buffers_;
  std::size_t turn_ = 0;
};

class TiledProduct {
 public:
  TiledProduct(Engine& engine, const Request& request, const Route& route,
               const std::function<void(const Request&)>& run)
      : engine_(engine),
        request_(request),
        route_(route),
        run_(run),
        op_(ops::decode<ops::Gemm>(as_call(request, {}))) {}

  /// Smaller tiles are tried for as long as memory runs out before any of C's input is lost.
  bool multiply() {
    const HostProduct product = sizes_of(op_);
    for (Index budget = budget_under(engine_.router().memory_limit());;) {
      const ProductSides tile = product.tiles_within(budget);
      try {
        return multiply(product.sides, tile);
      } catch (const OutOfMemoryError&) {
        constexpr Index least_budget = Index{1} << 16U;
        budget = product.footprint(tile) / 2;
        if ((changed_c_ && !op_.beta.is_number(0)) || budget < least_budget) throw;
        engine_.arrays().drop_temporaries();
      }
    }
  }

 private:
  [[nodiscard]] Request product_of(const Operand& a, const Operand& b, const Operand& c,
                                   Index depth) const {
    return Request{ops::Gemm{op_.alpha, a, b, depth == 0 ? op_.beta : number_like(op_.c, 1), c},
                   request_.caller};
  }

  /// The first, second and last tile along each side have every shape and beta there is.
  [[nodiscard]] bool accepted(const std::array<Tiles, 3>& tiles, ProductSides whole,
                              ProductSides tile) const {
    const auto starts = [](Index side, Index step) {
      const Index last = (side - 1) / step * step;
      return std::set<Index>{0, std::min(step, last), last};
    };
    const auto& [a, b, c] = tiles;
    for (const Index row : starts(whole.m, tile.m)) {
      for (const Index col : starts(whole.n, tile.n)) {
        for (const Index depth : starts(whole.k, tile.k)) {
          const Request part =
              product_of(a.outline(row, depth), b.outline(depth, col), c.outline(row, col), depth);
          const backend::Call call = as_call(part, measure(part, std::nullopt));
          backend::Offer offer;
          route_.backend->check(route_.backend->abi().offer(&call, &offer), request_.caller.name);
          if (offer.answer != backend::Answer::accepted || offer.repack != 0) return false;
        }
      }
    }
    return true;
  }

  bool multiply(ProductSides whole, ProductSides tile) {
    const auto tiles_of = [&](std::size_t place, Shape most) {
      return Tiles(engine_, request_.caller.name, request_.operands.at(place), most,
                   needs_repacking(route_, place));
    };
    std::array tiles{tiles_of(places[0], {tile.m, tile.k}), tiles_of(places[1], {tile.k, tile.n}),
                     tiles_of(places[2], {tile.m, tile.n})};
    if (!accepted(tiles, whole, tile)) return false;
    auto& [a, b, c] = tiles;
    const Event allocated = mark();
    for (Tiles& each : tiles) each.set_all_idle(allocated);

    Traffic traffic(engine_, request_.caller.name);
    Buffer finished;
    for (Index row = 0; row < whole.m; row += tile.m) {
      for (Index col = 0; col < whole.n; col += tile.n) {
        for (Index depth = 0; depth < whole.k; depth += tile.k) {
          const Operand left = a.at(row, depth, traffic);
          const Operand right = b.at(depth, col, traffic);
          traffic.flush();
          const Request part =
              product_of(left, right, c.at(row, col, traffic, !op_.beta.is_number(0)), depth);
          changed_c_ = changed_c_ || op_.c.location == Location::device;
          run_(part);
          const Event done = mark();
          for (Tiles& each : tiles) each.current().idle = done;
          download(std::exchange(finished, {}), traffic);
        }
        finished = c.current();
      }
    }
    download(finished, traffic);
    traffic.flush();
    return true;
  }

  void download(const Buffer& buffer, Traffic& traffic) {
    if (!buffer.origin.present()) return;
    changed_c_ = true;
    traffic.download(buffer);
  }

  /// Null if the device has no events, and then its copies wait for all that is queued.
  Event mark() {
    Backend& device = *engine_.router().device();
    void* event = nullptr;
    const backend::Code code = device.abi().record_event(&event);
    if (code == backend::Code::unsupported) return nullptr;
    device.check(code, request_.caller.name);
    return device.adopt(event);
  }

  Engine& engine_;
  const Request& request_;
  const Route& route_;
  const std::function<void(const Request&)>& run_;
  ops::Gemm op_;
  bool changed_c_ = false;
};

bool suits_tiles(const Request& request, const Route& route, Index memory_limit) {
  if (route.backend->location() == Location::host) return false;
  const auto gemm = operation_of<ops::Gemm>(request);
  if (!gemm) return false;
  const ops::Gemm& op = *gemm;
  if (!op.alpha.is_number() || !op.beta.is_number() || op.a.empty() || op.b.empty()) return false;
  const bool repacks_resident = std::ranges::any_of(places, [&](std::size_t place) {
    return needs_repacking(route, place) && request.operands.at(place).location == Location::device;
  });
  const HostProduct product = sizes_of(op);
  return !repacks_resident &&
         product.footprint(product.sides) > std::min(least_bytes, budget_under(memory_limit));
}

}  // namespace

bool multiply_in_tiles(Engine& engine, const Request& request, const Route& route,
                       const std::function<void(const Request&)>& run) {
  return suits_tiles(request, route, engine.router().memory_limit()) &&
         TiledProduct(engine, request, route, run).multiply();
}

}  // namespace plinalg::detail
