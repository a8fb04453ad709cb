#include "io/numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <plinalg/detail/fork_safety.hpp>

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
    float narrow = 0;
    const auto [end, error] = single_ ? std::from_chars(rest_.data(), last, narrow)
                                      : std::from_chars(rest_.data(), last, value);
    if (end == rest_.data()) return false;
    if (single_) value = narrow;
    if (error != std::errc()) value = out_of_range({rest_.data(), end});
    rest_ = trim({end, last});
    return true;
  }

  // from_chars does not tell overflow from underflow.
  double out_of_range(const std::string& digits) {
    const detail::ForkDelay delay;
    static const auto plain = newlocale(LC_ALL_MASK, "C", nullptr);
    const double value = single_ ? strtof_l(digits.c_str(), nullptr, plain)
                                 : strtod_l(digits.c_str(), nullptr, plain);
    too_large_ = too_large_ || std::isinf(value);
    return value;
  }

  std::string_view rest_;
  bool single_;
  bool too_large_ = false;
};

/// Whether the text is like 0.3125-104: Fortran drops the E from an exponent of three digits.
bool has_bare_exponent(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.size() < 6 || text.find('.') > 1) return false;
  const std::size_t sign = text.size() - 4;
  return contains("+-", text[sign]) && text[sign + 1] != '0' &&
         std::ranges::count_if(text, is_digit) + 2 == std::ssize(text);
}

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
  if (has_bare_exponent(plain)) plain.insert(plain.size() - 4, 1, 'e');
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

std::string explain_misfit(std::complex<double> value, DType type) {
  if (!is_complex(type) && value.imag() != 0) {
    return fmt::format("{}{:+}j would lose its imaginary part as {}; read it as {}", value.real(),
                       value.imag(), name_of(type), name_of(complex_of(type)));
  }
  return fmt::format("{} is too large for single precision",
                     fits(value.real(), type) ? value.imag() : value.real());
}

Number require_number(const LineReader& lines, std::string_view word, bool single) {
  const Number number = parse_number(word, single);
  if (!number.valid()) lines.fail(explain_refusal(word, single));
  return number;
}

Index parse_integer(const LineReader& lines, std::string_view word, std::string_view what) {
  if (word.empty()) lines.fail(fmt::format("the line ends before the {}", what));
  Index value = 0;
  const char* last = word.data() + word.size();
  const auto [end, error] = std::from_chars(word.data() + (word[0] == '+' ? 1 : 0), last, value);
  if (error == std::errc() && end == last) return value;
  lines.fail(fmt::format("the {} is {}, which {}", what, excerpt(word),
                         error == std::errc::result_out_of_range ? "does not fit in 64 bits"
                                                                 : "is not a whole number"));
}

Index parse_index(const LineReader& lines, std::string_view word, std::string_view what,
                  Index extent) {
  const Index index = parse_integer(lines, word, what);
  if (index < 1 || index > extent) {
    lines.fail(fmt::format("the {} is {}, outside 1 to {}", what, index, extent));
  }
  return index - 1;
}

Index take_size(const LineReader& lines, std::string_view& rest, std::string_view what) {
  const Index size = parse_integer(lines, take_word(rest), what);
  if (size < 0) lines.fail(fmt::format("the {} is {}; it must not be negative", what, size));
  if (size > max_extent) lines.fail(fmt::format("the {} is {}; the limit is 2^40", what, size));
  return size;
}

}  // namespace plinalg::io
