#include "io/numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <cmath>
#include <cstdlib>

#include "io/input_file.hpp"
#include "io/text.hpp"

namespace plinalg::io {
namespace {

using Outcome = Number::Outcome;

constexpr std::string_view typographic_minus = "\xE2\x88\x92";
constexpr std::string_view no_break_space = "\xC2\xA0";

class Scanner {
 public:
  Scanner(std::string_view text, bool single) : rest_(trim(text)), single_(single) {}

  Number number() {
    const bool bracketed = take("(");
    Number result;
    double first = 0;
    double second = 0;
    if (!real(first)) return result;
    if (take_unit()) {
      result = {{0, first}, Outcome::complex};
    } else if (bracketed && take(",")) {
      if (real(second)) result = {{first, second}, Outcome::complex};
    } else if (const bool minus = take("-"); minus || take("+")) {
      if (real(second) && take_unit())
        result = {{first, minus ? -second : second}, Outcome::complex};
    } else if (!bracketed) {  // To an accountant, (7) is -7.
      result = {first, Outcome::real};
    }
    if ((bracketed && !take(")")) || !rest_.empty()) return {};
    if (too_large_ && result.valid()) result.outcome = Outcome::too_large;
    return result;
  }

 private:
  bool take(std::string_view wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_ = trim(rest_.substr(wanted.size()));
    return true;
  }

  bool take_unit() { return take("j") || take("im") || take("i") || take("J") || take("I"); }

  bool real(double& value) {
    if (rest_.starts_with('+') && !rest_.starts_with("+-")) rest_.remove_prefix(1);
    const char* last = rest_.data() + rest_.size();
    const char* end = scan_real(rest_.data(), last, single_, value);
    if (end == nullptr) end = out_of_range(last, value);
    if (end == nullptr) return false;
    rest_ = trim({end, last});
    return true;
  }

  // from_chars does not tell overflow from underflow.
  const char* out_of_range(const char* last, double& value) {
    const char* end = std::from_chars(rest_.data(), last, value).ptr;
    if (end == rest_.data()) return nullptr;
    static const auto plain = newlocale(LC_ALL_MASK, "C", nullptr);
    const std::string digits(rest_.data(), end);
    value = single_ ? strtof_l(digits.c_str(), nullptr, plain)
                    : strtod_l(digits.c_str(), nullptr, plain);
    too_large_ = too_large_ || std::isinf(value);
    return end;
  }

  std::string_view rest_;
  bool single_;
  bool too_large_ = false;
};

/// Turns Fortran's exponents and a word processor's minus signs and spaces into the usual ones.
std::string respell(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    if (text.starts_with(typographic_minus)) {
      plain += '-';
      text.remove_prefix(typographic_minus.size());
    } else if (text.starts_with(no_break_space)) {
      plain += ' ';
      text.remove_prefix(no_break_space.size());
    } else {
      plain += text.front() == 'D' || text.front() == 'd' ? 'e' : text.front();
      text.remove_prefix(1);
    }
  }
  return plain;
}

const char* advice_on(std::string_view text) {
  const std::string plain = respell(text);
  const auto only = [&](std::string_view marks) {
    return std::ranges::all_of(plain, [&](char c) { return is_digit(c) || contains(marks, c); });
  };
  if (std::ranges::any_of(plain, [](char c) { return (c & 0x80) != 0; })) {
    return "; write it with the ASCII digits 0 to 9 and no symbols";
  }
  if (std::ranges::none_of(plain, is_digit)) return "";
  if (only("().,") && plain.starts_with('(')) return "; write a negative number as -7";
  if (only("-.,") && plain.ends_with('-')) return "; put the minus sign first";
  if (only("+-.,' ")) return "; write one number with a decimal point and no thousands separators";
  return "";
}

}  // namespace

Number parse_number(std::string_view text, bool single) {
  const Number number = Scanner(text, single).number();
  return number.outcome == Outcome::invalid ? Scanner(respell(text), single).number() : number;
}

std::string explain_refusal(std::string_view text, bool single) {
  if (parse_number(text, single).outcome == Outcome::too_large) {
    return fmt::format("{} is too large for {} precision", excerpt(text),
                       single ? "single" : "double");
  }
  return fmt::format("{} is not a number{}", excerpt(text), advice_on(text));
}

std::string explain_imaginary(std::complex<double> value, DType type) {
  return fmt::format("{}{:+}j would lose its imaginary part as {}; read it as {}", value.real(),
                     value.imag(), name_of(type), name_of(complex_of(type)));
}

}  // namespace plinalg::io
