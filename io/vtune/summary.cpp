#include <algorithm>

#include "analysis/base/error.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/user_text.hpp"
#include "io/vtune/result.hpp"

namespace headroom::vtune {
namespace {

/// A summary's values by key, whether a line is "Key: value", two columns of text, or a row of CSV.
class SummaryLines {
 public:
  explicit SummaryLines(std::string_view text) : lines_(lines_of(text)) {
    for (const std::string_view line : lines_) lower_.push_back(lower_case(line));
  }

  /// The first that passes the test; empty if none does.
  std::string value(std::string_view key, bool (*test)(const std::string&) = is_filled) const {
    for (std::size_t line = 0; line < lines_.size(); ++line) {
      if (const auto found = value_on(line, key); found && test(*found)) return *found;
    }
    return {};
  }

  /// The number with which the value starts.
  double number(std::string_view key) const { return leading_seconds(value(key, starts_with_digit)); }

  static double leading_seconds(const std::string& text) {
    std::string digits = text.substr(0, text.find_first_not_of("0123456789.,"));
    return parse_seconds(digits.substr(0, digits.find_last_not_of(',') + 1));
  }

  bool has(std::string_view key) const { return line_of(key) < lines_.size(); }

  /// The table of the top hotspots, on its own lines, if it has the row for all other functions.
  std::string top_hotspots() const {
    const std::size_t title = line_of("top hotspots");
    std::string table(title + 1, '\n');
    constexpr std::size_t most_lines = 20;
    for (std::size_t line = title + 1; line < std::min(lines_.size(), title + most_lines); ++line) {
      table.append(lines_[line]) += '\n';
      if (lower_[line].find("[others]") != std::string::npos) return table;
      if (line > title + 1 && lower_[line].find("function") != std::string::npos &&
          !grouping_in(lines_[line]).empty())
        break;
    }
    return {};
  }

 private:
  static bool is_filled(const std::string& text) { return !text.empty(); }
  static bool starts_with_digit(const std::string& text) {
    return std::isdigit(static_cast<unsigned char>(text[0])) != 0;
  }
  /// Whether the text starts with a separator, two blanks or the end of the line.
  static bool ends_cell(std::string_view text) {
    const std::size_t blanks = text.find_first_not_of(' ');
    return blanks > 1 || std::string_view(":,;\t|\"").find(text[blanks]) != text.npos;
  }

  std::size_t line_of(std::string_view key) const {
    std::size_t line = 0;
    while (line < lines_.size() && !value_on(line, key)) ++line;
    return line;
  }

  std::optional<std::string> value_on(std::size_t line, std::string_view key) const {
    const std::size_t at = lower_[line].find(key);
    if (at == std::string::npos) return std::nullopt;
    const std::string before(lines_[line].rend() - static_cast<std::ptrdiff_t>(at), lines_[line].rend());
    std::string_view rest = lines_[line].substr(at + key.size());
    if (!ends_cell(before) || !ends_cell(rest)) return std::nullopt;
    const bool is_quoted = rest.substr(0, rest.find_first_not_of(":,;\t| \"")).ends_with('"');
    rest.remove_prefix(std::min(rest.find_first_not_of(":,;\t| \""), rest.size()));
    return std::string(rest.substr(0, rest.find_last_not_of(is_quoted ? ",;\t \"" : ",;\t ") + 1));
  }

  std::vector<std::string_view> lines_;
  Texts lower_;
};

constexpr std::pair<const char*, const char*> summary_key_of_metric[] = {
    {"elapsed_s", "elapsed time"},
    {"cpu_s", "cpu time"},
    {"effective_s", "effective time"},
    {"spin_s", "spin time"},
    {"overhead_s", "overhead time"},
    {"wait_s", "wait time"},
    {"average_cpu_usage", "average cpu usage"},
    {"serial_s", "serial time (outside parallel regions)"},
    {"serial_s", "serial time (outside any parallel region)"},
    {"region_s", "parallel region time"},
    {"region_gain_s", "openmp potential gain"},
    {"region_gain_s", "potential gain"}};

constexpr std::pair<const char*, const char*> summary_key_of_row[] = {
    {"application", "application command line"},
    {"machine", "computer name"},
    {"timestamp", "collection start time"},
    {"model_name", "name"},
    {"sampled_event", "collector type"},
    {"spin_and_overhead", "spin and overhead time"},
    {"gpu_time_pct", "gpu time, % of elapsed time"}};

}  // namespace

void read_summary(const std::string& file, std::string_view text, Result& result) {
  const SummaryLines lines(text);
  if (lines.has("metric name") && !lower_case(lines.value("metric name")).starts_with("metric value"))
    throw InputError("{}: expected the column 'Metric Value' right after 'Metric Name', as VTune writes them",
                     file);
  result.is_summed = true;
  for (const auto& [metric, key] : summary_key_of_metric) {
    if (const double value = lines.number(key); !is_absent(value)) result.reported.try_emplace(metric, value);
  }
  // As in "8.8% (3.503 out of 40 logical CPUs)".
  for (const char* key : {"effective cpu utilization", "effective logical core utilization"}) {
    const std::string value = lines.value(key);
    if (const std::size_t at = value.find('('); at != std::string::npos)
      result.reported.try_emplace("average_cpu_usage", SummaryLines::leading_seconds(value.substr(at + 1)));
  }
  if (result.reported.empty())
    throw InputError(
        "{} looks like a VTune summary, but has no 'Elapsed Time' or other time; export it again", file);
  for (const auto& [row, key] : summary_key_of_row) result.summary[row] = lines.value(key);
  const std::string system = lines.value("operating system");
  result.summary["os_version"] = system.substr(0, system.find(' '));

  const auto count = [&](const char* key) {
    const double number = lines.number(key);
    return number < 1e9 ? static_cast<int>(number) : 0;
  };
  result.elapsed_s = lines.number("elapsed time");
  result.paused_s = lines.number("paused time");
  result.cpus = count("logical cpu count");
  result.thread_count = count("total thread count");
  if (!result.samples.empty()) return;
  if (const std::string table = lines.top_hotspots(); !table.empty()) read_report_table(file, table, result);
  result.is_empty = lines.has("top hotspots") && result.samples.empty() && !(lines.number("cpu time") > 0);
}

}  // namespace headroom::vtune
