#pragma once

#include <filesystem>
#include <string>

namespace headroom::experiment {

/// One [[figure]]: a number that the program prints, and that the gate judges.
struct Figure {
  std::string name;
  std::string pattern;  ///< a regular expression, whose first group holds the number
  bool is_higher_better = false;
};

/// What is wrong with a pattern, to follow its key in a message; empty if nothing is.
std::string fault_of_pattern(const std::string& pattern);

/// The number in the last line of the log that has one where the pattern says; absent if none has.
double figure_in_log(const Figure& figure, const std::filesystem::path& log);

}  // namespace headroom::experiment
