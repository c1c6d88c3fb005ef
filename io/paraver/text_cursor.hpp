#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/base/text.hpp"

namespace headroom::paraver {

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

/// Reads a piece of text from left to right. Blanks between items do not count.
class TextCursor {
 public:
  explicit TextCursor(std::string_view text) : rest_(trimmed(text)) {}

  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  /// Passes `literal` if that comes next.
  bool skip(std::string_view literal) {
    if (!rest_.starts_with(literal)) return false;
    advance(literal.size());
    return true;
  }

  /// The text before the first of `delimiters`, which is passed too; all the rest if there is none.
  std::string_view until(std::string_view delimiters) {
    const std::string_view item = rest_.substr(0, rest_.find_first_of(delimiters));
    advance(std::min(rest_.size(), item.size() + 1));
    return trimmed(item);
  }
  std::string_view word() { return until(" \t"); }

  /// Stays in place if no number of that type comes next.
  template <class Number>
  std::optional<Number> number() {
    Number value{};
    const auto [stop, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{}) return std::nullopt;
    advance(static_cast<std::size_t>(stop - rest_.data()));
    return value;
  }

 private:
  void advance(std::size_t count) {
    while (count < rest_.size() && (rest_[count] == ' ' || rest_[count] == '\t')) ++count;
    rest_.remove_prefix(count);
  }

  std::string_view rest_;
};

/// Removes the first line from `text`, and returns it without its line end.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

}  // namespace headroom::paraver
