#pragma once

#include <map>
#include <string>

#include "analysis/code/source_range.hpp"
#include "io/report/sections/shown_run.hpp"

namespace headroom::report {

/// Of a table's column of lines; 0 if it is absent.
inline std::int64_t line_number(double line) {
  return std::llround(std::fmin(std::fmax(line, 0), INT32_MAX));
}

/// The time at one line of a listing.
struct LineTime {
  double pct = 0;  ///< of the function or loop
  double seconds = absent;
};

/// Lists the source and the instructions of one run, until its room in the report is used.
class Listings {
 public:
  /// `share` is the part of the run's room that these listings may take.
  Listings(const ShownRun& shown, double share);

  /// The path of the only file of that base name that has source text; else empty.
  std::string file_named(const std::string& name) const;
  /// Empty if the store lacks it.
  std::string text_at(const std::string& file, std::int64_t line) const;

  /// The lines from `first_line` to `last_line` that have text or time. It opens at the hottest, or else at
  /// `marked_line`. `whole` names what the shares are of. It has no blocks if no line has text.
  Section source(const std::string& file, std::int64_t first_line, std::int64_t last_line,
                 const std::map<std::int64_t, LineTime>& times, std::string_view whole,
                 std::int64_t marked_line = 0);
  /// The same around a `source` column's lines, without times.
  Section source_around(const std::string& source, std::int64_t context_lines);

  struct Instruction {
    double samples;
    std::string address, text, source;
  };
  /// Of a long stretch, the part that holds most samples. It opens at the hottest instruction.
  Section instructions(const std::vector<Instruction>& all, std::string_view whole);

 private:
  std::map<std::string, std::map<std::int64_t, std::string>> lines_of_file_;
  std::size_t source_room_;
  std::size_t instruction_room_;
};

}  // namespace headroom::report
