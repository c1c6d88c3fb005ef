#include "io/ear/named_columns.hpp"

#include <algorithm>
#include <set>

#include "io/text/letter_case.hpp"

namespace headroom::ear {
namespace {

/// All columns. Every kind of file has one of the keys, by which the table finds its header again.
std::vector<WantedColumn> wanted_columns(const HeaderLine& header) {
  const HeaderLine keys("dc_node_power_w,dc-node-power,job-step,step_id");
  std::vector<WantedColumn> columns;
  for (const std::string& heading : header.headings()) columns.push_back({{heading}, keys.has(heading)});
  return columns;
}

}  // namespace

Texts pieces_of(std::string_view text, std::string_view separators) {
  Texts pieces;
  for (std::size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
    end = std::min(text.find_first_of(separators, begin), text.size());
    std::string_view piece = text.substr(begin, end - begin);
    piece.remove_prefix(std::min(piece.find_first_not_of(" \""), piece.size()));
    pieces.emplace_back(piece.substr(0, piece.find_last_not_of(" \"") + 1));
  }
  return pieces;
}

HeaderLine::HeaderLine(std::string_view line) {
  const Texts pieces = pieces_of(lower_case(line), ",;\t|");
  const std::set<std::string> distinct(pieces.begin(), pieces.end());
  headings_.assign(distinct.upper_bound(""), distinct.end());
}

std::optional<std::size_t> HeaderLine::find(std::string_view choices, const std::string& prefix) const {
  for (const std::string& choice : pieces_of(choices, ",")) {
    const auto found = std::ranges::find(headings_, prefix + choice);
    if (found != headings_.end()) return found - headings_.begin();
  }
  return std::nullopt;
}

NamedColumns::NamedColumns(const std::string& file, std::string_view text, const HeaderLine& header)
    : header_(header), table_(file, text, wanted_columns(header)) {}

Texts NamedColumns::texts(std::string_view choices) const {
  const auto column = header_.find(choices);
  return column ? table_.texts(*column) : Texts(size());
}

Reals NamedColumns::numbers(std::string_view choices, const std::string& prefix) const {
  const auto column = header_.find(choices, prefix);
  return column ? table_.numbers(*column) : Reals(size(), absent);
}

Integers NamedColumns::whole_numbers(std::string_view choices, std::int64_t otherwise) const {
  const Reals reals = numbers(choices);
  require(choices, "a whole number", [&](std::size_t row) {
    return std::abs(reals[row]) < 1e15 && reals[row] == std::floor(reals[row]);
  });
  Integers integers;
  for (const double real : reals) integers.push_back(is_absent(real) ? otherwise : std::llround(real));
  return integers;
}

}  // namespace headroom::ear
