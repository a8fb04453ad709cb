#include "io/binary.hpp"

#include <cmath>
#include <cstring>
#include <limits>

namespace plinalg::io {
namespace {

/// IEEE binary16: a sign, 5 bits of exponent and 10 of fraction.
struct Half {
  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    double size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    return (bits >> 15) != 0 ? -size : size;
  }
  std::uint16_t bits;
};

struct Flag {
  explicit operator double() const { return byte != 0 ? 1 : 0; }
  std::uint8_t byte;
};

using Widen = void (*)(const char* from, Index stride, std::vector<double>& to);

template <class Stored>
void widen_from(const char* from, Index stride, std::vector<double>& to) {
  for (double& value : to) {
    Stored stored;
    std::memcpy(&stored, from, sizeof stored);
    value = static_cast<double>(stored);
    from += stride;
  }
}

template <class Of1, class Of2, class Of4, class Of8>
Widen widen_by_size(Index bytes) {
  if (bytes <= 2) return bytes == 1 ? widen_from<Of1> : widen_from<Of2>;
  return bytes == 4 ? widen_from<Of4> : widen_from<Of8>;
}

Widen widen_for(char kind, Index part_bytes) {
  using std::int8_t, std::int16_t, std::int32_t, std::int64_t;
  using std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t;
  if (kind == 'i') return widen_by_size<int8_t, int16_t, int32_t, int64_t>(part_bytes);
  if (kind == 'u') return widen_by_size<uint8_t, uint16_t, uint32_t, uint64_t>(part_bytes);
  return widen_by_size<Flag, Half, float, double>(part_bytes);
}

}  // namespace

DType StoredType::own_type() const {
  const DType real = kind == 'f' && part_bytes <= 4 ? DType::f32 : DType::f64;
  return complex ? complex_of(real) : real;
}

void widen(StoredType type, const char* real, const char* imag, Index stride, Index count,
           RowValues& values) {
  const Widen convert = widen_for(type.kind, type.part_bytes);
  values.real.resize(static_cast<std::size_t>(count));
  values.imag.resize(type.complex ? values.real.size() : 0);
  convert(real, stride, values.real);
  convert(imag, stride, values.imag);
}

}  // namespace plinalg::io
