#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "analysis/base/error.hpp"
#include "io/csv/user_table.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/table_text.hpp"
#include "io/text/user_text.hpp"
#include "io/vtune/result.hpp"

// A report is a table with a column for each kind of CPU time. Its first heading says what the rows are:
// functions, a top-down tree that is drawn by indentation, functions followed by their call stacks, a gprof
// listing, or something else, such as modules. Each row with time of its own becomes one site and its
// samples.

namespace headroom::vtune {
namespace {

constexpr std::string_view event_prefix = "hardware event count:";

constexpr std::array parts_of_time{"effective time", "spin time", "overhead time"};

constexpr std::pair<std::string_view, CpuUse> use_of_heading[] = {
    {"spin time:imbalance or serial spinning", CpuUse::spin_barrier},
    {"spin time:lock contention", CpuUse::spin_lock},
    {"spin time:mpi busy wait time", CpuUse::spin_mpi},
    {"spin time:communication", CpuUse::spin_mpi},
    {"overhead time:creation", CpuUse::overhead_creation},
    {"overhead time:scheduling", CpuUse::overhead_scheduling},
    {"overhead time:reduction", CpuUse::overhead_reduction},
    {"overhead time:atomics", CpuUse::overhead_atomics}};

/// The same for all versions: "CPU Time:Spin Time:Other:Self" and "Spin Time:Other" give "spin time:other".
std::string plain_heading(const std::string& heading) {
  std::string plain = lower_case(heading);
  for (const std::string_view part : {":self", " (openmp)", " (mpi)", "cpu time:", "effective time:"}) {
    if (const std::size_t at = plain.find(part); at != std::string::npos) plain.erase(at, part.size());
  }
  return plain;
}

/// The cells of a report, by plain heading.
class ReportCells {
 public:
  ReportCells(const std::string& file, const std::string& text, const std::string& grouping)
      : table_(file, text, columns_in(file, text, grouping), WrittenBy::tool) {}

  const UserTable& table() const { return table_; }
  const std::map<std::string, std::size_t>& columns() const { return columns_; }
  bool has(const std::string& heading) const { return columns_.contains(heading); }

  std::string text(const std::string& heading, std::size_t row) const {
    return has(heading) ? table_.texts(columns_.at(heading))[row] : "";
  }

  /// Nanoseconds, or the count of an event; 0 where VTune has no data.
  double amount(const std::string& heading, std::size_t row) const {
    std::string cell = text(heading, row);
    if (cell.empty()) return 0;
    const bool is_count = heading.starts_with(event_prefix) || heading == "clockticks";
    if (is_count && cell.find_first_of("eE") == std::string::npos && !cell.ends_with(".0"))
      std::erase_if(cell, [](char letter) { return letter == ',' || letter == '.' || letter == ' '; });
    const double number = parse_seconds(cell);
    if (std::isnan(number) || number < 0 || number >= 1e19) {
      throw InputError("{}; expected {}", table_.describe(row, columns_.at(heading)),
                       is_count ? "a count" : "seconds (for percentages, export with '-show-as values')");
    }
    return is_count ? number : std::round(number / seconds_per_ns);
  }

 private:
  /// Merged reports can have several columns with one heading. None of those is taken.
  std::vector<WantedColumn> columns_in(const std::string& file, const std::string& text,
                                       const std::string& grouping) {
    // gprof-cc has two columns Index.
    const Texts header =
        UserTable(file, text, {{{grouping == "index" ? "name" : grouping}}}, WrittenBy::tool).header();
    std::map<std::string, int> uses;
    for (const std::string& heading : header) ++uses[lower_case(heading)];
    std::vector<WantedColumn> wanted;
    for (const std::string& heading : header) {
      if (heading.empty() || uses[lower_case(heading)] > 1) continue;
      columns_.try_emplace(plain_heading(heading), wanted.size());
      wanted.push_back({{lower_case(heading)}});
    }
    return wanted;
  }

  std::map<std::string, std::size_t> columns_;
  UserTable table_;
};

class ReportReader {
 public:
  ReportReader(const std::string& file, std::string_view text, const std::string& table, std::string grouping,
               Result& result)
      : file_(file),
        lines_(lines_of(text)),
        grouping_(std::move(grouping)),
        cells_(file, table, grouping_),
        result_(result) {}

  void read() {
    choose_weight();
    result_.has_cpu_use = cells_.has("spin time") && cells_.has("overhead time");
    const std::string first = grouping_.substr(0, grouping_.find(" / "));
    if (first.ends_with("function stack")) {
      read_top_down();
    } else if (first == "index") {
      read_gprof();
    } else if (!first.ends_with("function")) {
      read_groups();
    } else if (cells_.has("function stack")) {
      read_call_stacks();
    } else {
      read_functions();
    }
    result_.is_empty = result_.samples.empty();
    report_rows_without_time();
  }

 private:
  std::size_t rows() const { return cells_.table().size(); }
  /// Such a report has a row for each line or instruction, whether or not it was sampled.
  bool lists_code() const { return grouping_ == "source line" || grouping_ == "address"; }
  bool has_weight(std::size_t row) const {
    return !cells_.text(weight_, row).empty() || has_parts_of_time(row);
  }
  bool has_parts_of_time(std::size_t row) const {
    return weight_ == "cpu time" && std::ranges::none_of(parts_of_time, [&](const char* part) {
             return cells_.text(part, row).empty();
           });
  }

  /// An empty CPU time is the sum of its parts, if the row has them all.
  double weight(std::size_t row) const {
    if (!cells_.text(weight_, row).empty() || !has_parts_of_time(row)) return cells_.amount(weight_, row);
    double sum = 0;
    for (const char* part : parts_of_time) sum += cells_.amount(part, row);
    return sum;
  }

  /// For a row that stands for time of its own.
  bool check_weight(std::size_t row) {
    if (!has_weight(row)) rows_without_time_.push_back(row);
    return has_weight(row);
  }

  void report_rows_without_time() {
    constexpr std::size_t most_named = 10;
    Texts places;
    for (const std::size_t row : rows_without_time_ | std::views::take(most_named)) {
      std::string name = cells_.text(grouping_ == "index" ? "name" : grouping_, row);
      if (name.empty()) name = cells_.text("function stack", row);
      places.push_back(fmt::format("line {} ({})", cells_.table().line(row), printable(name)));
    }
    if (places.empty()) return;
    if (rows_without_time_.size() > most_named)
      places.push_back(fmt::format("and {} more", rows_without_time_.size() - most_named));
    result_.diagnostics.add(lists_code() ? Severity::note : Severity::warning, "rows_without_time",
                            fmt::format("{}: the {} is empty on {}. VTune writes that where it has no data; "
                                        "totals and shares are of the other rows",
                                        file_, weight_, fmt::join(places, ", ")),
                            rows_without_time_.size());
  }

  /// A tree is indented by a blank for each level, before the quote or, once saved again, after it.
  std::size_t indent(std::size_t row) const {
    const std::string_view line = lines_[cells_.table().line(row) - 1];
    return static_cast<std::size_t>(std::ranges::count(line.substr(0, line.find_first_not_of(" \"")), ' '));
  }

  void choose_weight() {
    for (const auto& [heading, column] : cells_.columns()) {
      if (!heading.starts_with(event_prefix) || heading.ends_with(":total")) continue;
      EventTotal& event = result_.events.emplace_back(EventTotal{heading.substr(event_prefix.size())});
      std::ranges::transform(event.name, event.name.begin(),
                             [](unsigned char letter) { return std::toupper(letter); });
      for (std::size_t row = 0; row < rows(); ++row)
        event.weight.period += static_cast<std::uint64_t>(cells_.amount(heading, row));
    }
    if (cells_.has(weight_)) return;
    for (const char* heading : {"hardware event count:cpu_clk_unhalted.ref_tsc",
                                "hardware event count:cpu_clk_unhalted.thread", "clockticks"}) {
      if (!cells_.has(heading)) continue;
      weight_ = heading;
      result_.counted_event = "clock cycles";
      return;
    }
    throw InputError(
        "{} is a report by {} without one column 'CPU Time', 'CPU Time:Self' or 'Clockticks'; export "
        "it with 'vtune -report hotspots -group-by function -format csv'",
        file_, grouping_);
  }

  Frame frame_in(std::size_t row, const std::string& name) const {
    const std::string module = cells_.text("module", row);
    const std::string file = cells_.text("source file", row);
    const std::string full_name = cells_.text("function (full)", row);
    const bool has_parameters = !name.empty() && full_name.starts_with(name + '(');
    return {{.module = module.empty() || module == "N/A" ? unknown_module : module,
             .name = name.empty() ? unknown_module : name,
             .source = {.file = file == unknown_module ? "" : file},
             .origin = {.parameters = has_parameters ? full_name.substr(name.size()) : ""}}};
  }

  std::uint32_t new_frame(Frame frame) {
    result_.frames.push_back(std::move(frame));
    return static_cast<std::uint32_t>(result_.frames.size() - 1);
  }

  std::uint32_t shared_frame(const Frame& frame) {
    const auto [entry, is_new] = shared_frames_.try_emplace(
        {frame.place.module, frame.place.name, frame.place.source.file, frame.place.origin.parameters});
    return is_new ? entry->second = new_frame(frame) : entry->second;
  }

  /// Splits the row's time by use. Parts are rounded, so none may take more than is left.
  void add_time(std::size_t row, const std::vector<std::uint32_t>& frames, double left) {
    if (frames.size() > deepest_stack) {
      throw InputError(
          "{}, line {}: a call stack may have {} frames at most; export the report 'hotspots' instead", file_,
          cells_.table().line(row), deepest_stack);
    }
    const auto take = [&](CpuUse use, double time, double& from) {
      time = std::min(time, from);
      if (time <= 0) return;
      from -= time;
      result_.samples.push_back({.site = static_cast<std::uint32_t>(result_.sites.size()), .time = time});
      result_.sites.push_back({frames, frames.back(), use});
    };
    double spin = std::min(cells_.amount("spin time", row), left);
    double overhead = std::min(cells_.amount("overhead time", row), left - spin);
    left -= spin + overhead;
    for (const auto& [heading, use] : use_of_heading)
      take(use, cells_.amount(std::string(heading), row), is_spin(use) ? spin : overhead);
    take(CpuUse::spin_other, spin, spin);
    take(CpuUse::overhead_other, overhead, overhead);
    take(CpuUse::effective, left, left);
    for (int usage = 0; const std::string_view name : usage_class_names) {
      if (cells_.has(std::string(name)))
        result_.effective_by_usage[static_cast<UsageClass>(usage)] += cells_.amount(std::string(name), row);
      ++usage;
    }
  }

  /// Without the rows that the GUI unfolds under a row, and without a sum that a spreadsheet's user added.
  std::vector<std::size_t> top_rows() const {
    const bool can_unfold = grouping_.find(" / ") != std::string::npos;
    std::vector<std::size_t> top;
    for (std::size_t row = 0; row < rows(); ++row) {
      if (!can_unfold || indent(row) <= indent(0)) top.push_back(row);
    }
    const auto is_named_as_sum = [&](std::size_t row) {
      const std::string name = lower_case(cells_.text(grouping_, row));
      return (name == "total" || name == "sum" || name.empty()) && cells_.text("module", row).empty();
    };
    double all = 0;
    for (const std::size_t row : top) all += weight(row);
    // Where functions have no module either, only its value tells a sum from a function of that name.
    const bool has_modules =
        std::ranges::any_of(top, [&](std::size_t row) { return !cells_.text("module", row).empty(); });
    std::erase_if(top, [&](std::size_t row) {
      if (!is_named_as_sum(row)) return false;
      const bool adds_up = top.size() > 1 && std::abs(2 * weight(row) - all) <= 0.01 * weight(row);
      return adds_up || !has_weight(row) || (has_modules && !cells_.text(grouping_, row).empty());
    });
    return top;
  }

  void read_functions() {
    for (const std::size_t row : top_rows()) {
      if (check_weight(row))
        add_time(row, {new_frame(frame_in(row, cells_.text(grouping_, row)))}, weight(row));
    }
  }

  void read_groups() {
    result_.grouping = grouping_;
    const std::uint32_t unknown = new_frame({{.module = unknown_module, .name = unknown_module}});
    for (const std::size_t row : top_rows()) {
      result_.groups.push_back(
          {cells_.text(grouping_, row), check_weight(row) || lists_code() ? weight(row) : absent});
      add_time(row, {unknown}, weight(row));
    }
  }

  void read_top_down() {
    result_.has_stacks = true;
    std::vector<std::uint32_t> stack;
    std::vector<std::size_t> indents;
    for (std::size_t row = 0; row < rows(); ++row) {
      const std::string name = cells_.text(grouping_, row);
      if (lower_case(name) == "total" && (row == 0 ? weight(row) == 0 : indent(row) <= indent(0))) continue;
      while (!indents.empty() && indents.back() >= indent(row)) indents.pop_back();
      stack.resize(indents.size());
      indents.push_back(indent(row));
      stack.push_back(shared_frame(frame_in(row, name)));
      if (check_weight(row)) add_time(row, stack, weight(row));
    }
  }

  /// Under a function's row come its callers, the innermost first. The first row of a stack has its time.
  void read_call_stacks() {
    result_.has_stacks = true;
    const auto is_caller = [&](std::size_t row) {
      return row < rows() && cells_.text(grouping_, row).empty();
    };
    for (std::size_t row = 0; row < rows();) {
      const std::size_t function_row = row++;
      const std::uint32_t function =
          shared_frame(frame_in(function_row, cells_.text(grouping_, function_row)));
      const bool has_callers = is_caller(row);
      double left = weight(function_row);
      double stacks = 0;
      while (is_caller(row)) {
        const std::size_t first = row;
        std::vector<std::uint32_t> stack{function};
        for (; is_caller(row) && (row == first || weight(row) == 0); ++row)
          stack.push_back(shared_frame(frame_in(row, cells_.text("function stack", row))));
        std::ranges::reverse(stack);
        if (check_weight(first)) add_time(first, stack, weight(first));
        left -= weight(first);
        ++stacks;
      }
      // What the stacks lack beyond their rounding to milliseconds has no known caller.
      if (has_callers ? left > 1e6 * stacks : check_weight(function_row))
        add_time(function_row, {function}, left);
    }
  }

  /// A function's own line is the one with a percentage; its callers are above, and its callees below.
  void read_gprof() {
    for (std::size_t row = 0; row < rows(); ++row) {
      const std::string name = cells_.text("name", row);
      if (cells_.text("% total", row).empty() || name.ends_with(" as a whole>")) continue;
      if (!check_weight(row)) continue;
      Frame frame = frame_in(row, name.substr(0, name.find(" <cycle ")));
      frame.total = weight(row) + cells_.amount("children", row);
      add_time(row, {new_frame(std::move(frame))}, weight(row));
    }
  }

  const std::string& file_;
  std::vector<std::string_view> lines_;
  std::string grouping_;
  ReportCells cells_;
  Result& result_;
  std::string weight_ = "cpu time";
  std::map<std::array<std::string, 4>, std::uint32_t> shared_frames_;
  std::vector<std::size_t> rows_without_time_;
};

}  // namespace

void read_report_table(const std::string& file, std::string_view text, Result& result) {
  std::string grouping;
  for (const std::string_view line : lines_of(text)) {
    if (grouping.empty()) grouping = grouping_in(line);
  }
  if (grouping.empty()) throw InputError("{}: expected a header line with 'Function' and 'CPU Time'", file);
  result.is_summed = true;
  ReportReader(file, text, delimited_table(file, text), grouping, result).read();
}

}  // namespace headroom::vtune
