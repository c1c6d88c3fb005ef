#pragma once

#include <optional>
#include <string_view>

#include "analysis/base/error.hpp"
#include "io/csv/user_table.hpp"

// A column is asked for by `choices`: its headings in all dialects, in lower case and separated by commas.
// The first that a file has is taken.

namespace headroom::ear {

/// The pieces of `text` between any of `separators`, without blanks or quotes around them.
Texts pieces_of(std::string_view text, std::string_view separators);

/// The headings in one line, whatever separates them.
class HeaderLine {
 public:
  explicit HeaderLine(std::string_view line);

  /// In text order.
  const Texts& headings() const { return headings_; }
  /// The place in headings() of `prefix` followed by one of `choices`.
  std::optional<std::size_t> find(std::string_view choices, const std::string& prefix = "") const;
  bool has(std::string_view choices, const std::string& prefix = "") const {
    return find(choices, prefix).has_value();
  }

 private:
  Texts headings_;
};

/// The columns under a header. One that is missing reads as absent or empty.
class NamedColumns {
 public:
  NamedColumns(const std::string& file, std::string_view text, const HeaderLine& header);

  std::size_t size() const { return table_.size(); }
  Texts texts(std::string_view choices) const;
  Reals numbers(std::string_view choices, const std::string& prefix = "") const;
  /// `otherwise` in every row if there is no such column.
  Integers whole_numbers(std::string_view choices, std::int64_t otherwise) const;

  /// Fails unless every row of the column, if there is one, passes the test.
  void require(std::string_view choices, std::string_view expected, auto test) const {
    const auto column = header_.find(choices);
    for (std::size_t row = 0; column && row < size(); ++row) {
      if (!test(row)) throw InputError("{}; expected {}", table_.describe(row, *column), expected);
    }
  }

 private:
  const HeaderLine& header_;
  UserTable table_;
};

}  // namespace headroom::ear
