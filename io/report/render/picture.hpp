#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/base/table.hpp"
#include "io/report/render/raster.hpp"

namespace headroom::report {

/// Rows of coloured cells: a heat map if it has column labels, and else a timeline. It takes about a byte a
/// cell in the page, so callers bound the cells.
struct Picture {
  std::string title;
  Texts row_labels;
  std::vector<Reals> rows;  ///< equally long, one for each label; an absent value stays blank
  Texts column_labels;
  double begin_s = 0;
  double end_s = 0;
  std::string caption;

  std::size_t width() const { return rows.empty() ? 0 : rows.front().size(); }
};

/// Side by side, as many as fit, under one legend.
struct Pictures {
  std::vector<Picture> pictures;
  /// If there are any, each value is an index in these, and the first ones get the clearest colours.
  /// Otherwise values are amounts, on a gradient.
  Texts names;
  std::string blank_name;  ///< what a blank cell stands for
  std::string unit;        ///< of amounts
};

/// The colours of one block of pictures.
class ColourKey {
 public:
  struct Entry {
    Rgb colour;
    std::string meaning;
  };

  explicit ColourKey(const Pictures& block);

  /// The first is the blank.
  const std::vector<Entry>& entries() const { return entries_; }
  std::uint8_t entry_of(double value) const;

  /// For amounts: the value at `fraction` of the gradient.
  double amount_at(double fraction) const;
  /// If most amounts would share the first colours. The gradient then spans at most three decades.
  bool is_logarithmic() const { return is_logarithmic_; }

 private:
  bool has_names_;
  bool is_logarithmic_ = false;
  double lowest_ = absent;
  double highest_ = absent;
  std::vector<Entry> entries_;
};

/// Short, for a legend or a cell: "12.3", "4.2M".
std::string brief_number(double value);

/// In which each cell tells its name or amount.
Raster raster_of(const Picture& picture, const Pictures& block, const ColourKey& key);

}  // namespace headroom::report
