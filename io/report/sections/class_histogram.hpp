#pragma once

#include <string>
#include <vector>

#include "io/report/render/chart.hpp"

namespace headroom::report {

struct ClassifiedBar {
  std::string label;
  double height = 0;
  std::string class_name;  ///< of usage or of speed, as in the store; empty for an empty bin
};

/// Fills the labels and series of a histogram whose bars are coloured by their class.
Chart class_histogram(Chart chart, const std::vector<ClassifiedBar>& bars);

struct DurationBin {
  double upper_edge_s = absent;
  double height = 0;
  std::string class_name;
};

/// A bar for each bin of durations from the first to the last of `bins`, which are in either order. `label`
/// gives the text for an upper edge.
std::vector<ClassifiedBar> duration_bars(const std::vector<DurationBin>& bins, std::string (*label)(double));

/// Such as "250 µs".
std::string duration_text(double seconds);

}  // namespace headroom::report
