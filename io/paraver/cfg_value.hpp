#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <initializer_list>

#include "analysis/base/error.hpp"
#include "io/paraver/text_cursor.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/table_text.hpp"

namespace headroom::paraver {

/// What follows the key on a line of a .cfg. Failures are InputErrors, to which the caller adds the place.
class CfgValue : public TextCursor {
 public:
  using TextCursor::TextCursor;

  [[noreturn]] static void fail(std::string_view expected, std::string_view found) {
    throw InputError("expected {}, found {}", expected,
                     found.empty() ? "nothing" : "'" + printable(found.substr(0, 60)) + "'");
  }

  void expect(std::string_view literal) {
    if (!skip(literal)) fail(fmt::format("'{}'", literal), rest());
  }

  /// Stops at a blank, or where a list goes on: "1,5" and "1x" are not the number 1.
  template <class Number>
  Number required() {
    const std::string_view text = rest();
    const auto value = number<Number>();
    const bool met_blank =
        value && !at_end() && std::isspace(static_cast<unsigned char>(rest().data()[-1])) != 0;
    if (!value || !std::isfinite(static_cast<double>(*value)) ||
        !(at_end() || met_blank || rest().starts_with(", ") || rest().starts_with('}'))) {
      fail(std::is_integral_v<Number> ? "a whole number" : "a number, with a point for decimals", text);
    }
    return *value;
  }
  double real() { return required<double>(); }
  std::uint32_t count() { return required<std::uint32_t>(); }

  /// A window's position in the file, as an index.
  std::size_t window() {
    const std::uint32_t position = count();
    if (position == 0) fail("a window's position, from 1", "0");
    return position - 1;
  }

  /// The index of the next word in `words`, in any letter case.
  std::size_t one_of(std::initializer_list<std::string_view> words) {
    const std::string_view found = word();
    const auto* match = std::ranges::find(words, lower_case(found), lower_case);
    if (match == words.end()) fail(fmt::format("one of {}", fmt::join(words, ", ")), found);
    return static_cast<std::size_t>(match - words.begin());
  }
  bool flag() { return one_of({"true", "false"}) == 0; }

  /// `COUNT NUMBER...`
  Reals counted_reals() {
    Reals values;
    for (std::uint32_t left = count(); left > 0; --left) values.push_back(real());
    return values;
  }

  /// `COUNT "TEXT"...`
  Texts counted_texts() {
    Texts texts;
    for (std::uint32_t left = count(); left > 0; --left) {
      expect("\"");
      texts.emplace_back(until("\""));
    }
    return texts;
  }

  /// `COUNT, { ITEM, ITEM... }`, with a call of `read_item` for each.
  void list(auto read_item) {
    const std::uint32_t items = count();
    expect(",");
    expect("{");
    for (std::uint32_t item = 0; item < items; ++item) {
      if (item > 0) expect(",");
      read_item();
    }
  }
};

}  // namespace headroom::paraver
