#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/base/table.hpp"

namespace headroom::report {

using Rgb = std::array<std::uint8_t, 3>;

constexpr Rgb rgb(std::uint32_t hex) {
  return {static_cast<std::uint8_t>(hex >> 16), static_cast<std::uint8_t>(hex >> 8),
          static_cast<std::uint8_t>(hex)};
}

std::string css_colour(const Rgb& colour);

struct Ink {
  std::string name;
  Rgb colour{};
  std::string link;  ///< the page of the function that it stands for
};

/// The cells of a timeline or heat map, which the page's script draws, zooms and names under the pointer.
struct Raster {
  /// What a cell holds.
  struct Mix {
    std::size_t function = 0;  ///< the ink of the function in or under which most of its time is; 0 for none
    std::vector<std::pair<std::size_t, std::int64_t>> parts;  ///< inks, and their percentages of the cell

    auto operator<=>(const Mix&) const = default;
  };

  std::string title;
  std::string caption;
  Texts row_labels;
  Texts column_labels;  ///< none for a timeline
  double begin_s = 0;
  double end_s = 0;
  std::vector<Ink> inks{{}};         ///< the first is the blank
  std::vector<Mix> mixes{{}};        ///< the first is empty
  std::vector<std::uint32_t> cells;  ///< places in `mixes`, row by row
  bool is_gradient = false;          ///< the inks are amounts, whose colours may be blended
};

/// A timeline whose cells are shared among several inks.
struct MixedPicture {
  Raster raster;
  std::vector<Ink> legend;
};

std::string raster_html(const Raster& raster);

}  // namespace headroom::report
