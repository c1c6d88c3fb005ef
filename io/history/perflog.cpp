#include "io/history/perflog.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/table_text.hpp"
#include "io/text/user_text.hpp"

// ReFrame joins its fields without quoting them, so a log is no CSV: cells hold JSON with stray quotes.

namespace headroom {
namespace {

Texts fields_of(std::string_view line, char separator) {
  Texts fields = split(line, separator);
  for (std::string& field : fields) field = trimmed(field);
  return fields;
}

char separator_of(std::string_view header) {
  return contains(header, "|") ? '|' : contains(header, ";") ? ';' : contains(header, "\t") ? '\t' : ',';
}

bool is_perflog_header(std::string_view line) {
  const Texts fields = fields_of(line, separator_of(line));
  return std::ranges::any_of(fields, [&](const std::string& field) {
    if (!field.ends_with("_value")) return false;
    const std::string unit = field.substr(0, field.size() - 5) + "unit";
    return std::ranges::count(fields, "job_completion_time") > 0 ||
           (std::ranges::count(fields, unit) > 0 && std::ranges::count(fields, "value") == 0);
  });
}

bool is_line_of_one_variable(std::string_view line) {
  return contains(line, "|ref=") && contains(line, "|reframe ");
}

bool is_unset(const std::string& cell) {
  return cell.empty() || cell == "None" || cell == "null" || cell == "<undefined>";
}

/// A test that may not fall below its reference wants more. Else a rate does, unless it is a time for a piece
/// of work, such as s/step.
bool wants_more(const std::string& lower, const std::string& upper, const std::string& unit) {
  if (is_unset(lower) != is_unset(upper)) return is_unset(upper);
  const Texts parts = split(replaced(lower_case(unit), " per ", "/"), '/');
  if (parts.empty()) return false;
  const std::string& amount = parts.front();
  if (contains(amount, "flop") || amount.ends_with("ups") || amount.ends_with("bps") || amount == "iops" ||
      amount == "fps")
    return true;
  const Texts times{"s", "sec", "second", "seconds", "ms", "us",   "min",
                    "h", "hr",  "hour",   "day",     "w",  "watt", "j"};
  return std::ranges::any_of(parts | std::views::drop(1), [&](const std::string& divisor) {
    const Texts words = words_of(divisor);
    return !words.empty() && std::ranges::count(times, words.front()) > 0;
  });
}

/// The hash in "Test %size=2 /de04c10b @system:partition+environ" may differ between runs of one case.
std::string without_hash(const std::string& info) {
  Texts words = words_of(info);
  std::erase_if(words, [](const std::string& word) {
    return word.size() == 9 && word[0] == '/' && word.find_first_not_of("0123456789abcdef", 1) == word.npos;
  });
  return joined(words, " ");
}

struct PerflogVariable {
  std::string name, value, unit, lower, upper;
};

class PerflogReader {
 public:
  explicit PerflogReader(const std::string& file) : file_(file) {}

  std::vector<DatedValue> read(std::string_view text) && {
    const std::string unix_text = replaced(std::string(text), "\r\n", "\n");
    for (const std::string_view line : lines_of(unix_text)) {
      ++line_;
      if (trimmed(line).empty()) continue;
      if (contains(line, "perf_var=perf_value")) continue;  // the header of lines that need none
      if (is_perflog_header(line)) {
        separator_ = separator_of(line);
        header_ = fields_of(line, separator_);
      } else if (is_line_of_one_variable(line)) {
        read_one_variable(fields_of(line, '|'));
      } else {
        read_row(fields_of(line, separator_));
      }
    }
    return std::move(values_);
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError("{}, line {}: {}", file_, line_, problem);
  }

  void add(const std::string& test, const PerflogVariable& variable, const std::string& date,
           const std::string& label) {
    const double number = parse_number(variable.value);
    const std::string word = lower_case(variable.value);
    if (is_absent(number) && !is_unset(variable.value) && word != "nan" && word != "inf")
      fail(fmt::format("expected a number for {}, not '{}'", printable(variable.name),
                       printable(variable.value.substr(0, 60))));
    const std::string unit = is_unset(variable.unit) ? "" : variable.unit;
    values_.push_back({.series = {.name = std::string(trimmed(test + ' ' + variable.name)),
                                  .quantity = variable.name,
                                  .unit = unit,
                                  .is_higher_better = wants_more(variable.lower, variable.upper, unit)},
                       .value = number > 0 ? number : absent,
                       .date = date,
                       .label = label.empty() ? date : label,
                       .source = std::filesystem::path(file_).parent_path().string()});
  }

  /// TIME|reframe 3.9|TEST on SYSTEM using ENVIRON|jobid=7|NAME=VALUE|ref=0 (l=-0.1, u=null)|UNIT
  /// Sites add fields, and some put the unit before the reference.
  void read_one_variable(const Texts& fields) {
    const auto reference =
        std::ranges::find_if(fields, [](const std::string& field) { return field.starts_with("ref="); });
    const auto index = static_cast<std::size_t>(reference - fields.begin());
    if (reference == fields.end() || index < 4)
      fail("expected the time, the version, the test and NAME=VALUE before ref=");
    const bool is_unit_first = !contains(fields[index - 1], "=");
    const std::string& pair = fields[index - (is_unit_first ? 2 : 1)];
    const std::size_t mark = pair.rfind('=');
    if (mark == std::string::npos) fail("expected NAME=VALUE before ref=");
    PerflogVariable variable{pair.substr(0, mark), pair.substr(mark + 1)};
    if (is_unit_first || index + 1 < fields.size())
      variable.unit = fields[is_unit_first ? index - 1 : index + 1];
    for (const std::string& word : words_of(*reference, " (),")) {
      if (word.starts_with("l=")) variable.lower = word.substr(2);
      if (word.starts_with("u=")) variable.upper = word.substr(2);
    }
    add(without_hash(fields[2]), variable, fields[0], "");
  }

  void read_row(const Texts& fields) {
    if (fields.size() != header_.size()) {
      fail(fmt::format("{} fields under a header of {}; if a field holds '{}', log with another separator",
                       fields.size(), header_.size(), separator_));
    }
    // The first of the columns that the log has, and that is set.
    const auto cell = [&](const Texts& headings) {
      for (const std::string& heading : headings) {
        const auto index = static_cast<std::size_t>(std::ranges::find(header_, heading) - header_.begin());
        if (index < fields.size() && !is_unset(fields[index])) return fields[index];
      }
      return std::string();
    };
    std::string test = without_hash(cell({"info", "display_name", "name", "unique_name", "short_name"}));
    if (test.empty()) test = base_name(file_).substr(0, base_name(file_).find('.'));
    if (cell({"info"}).empty()) {
      const auto after = [](const char* mark, const std::string& part) {
        return part.empty() ? "" : mark + part;
      };
      test += after(" @", cell({"system", "system:partition"})) + after(":", cell({"partition"})) +
              after("+", cell({"environ"}));
    }
    for (const std::string& heading : header_) {
      if (!heading.ends_with("_value")) continue;
      const std::string stem = heading.substr(0, heading.size() - 6);
      const std::string named = stem == "perf" ? cell({"perf_var"}) : "";
      add(test,
          {named.empty() ? stem : named, cell({heading}), cell({stem + "_unit"}),
           cell({stem + "_lower_thres"}), cell({stem + "_upper_thres"})},
          cell({"job_completion_time", "asctime"}), cell({"label", "commit", "git_commit", "revision"}));
    }
  }

  const std::string& file_;
  std::size_t line_ = 0;
  char separator_ = '|';
  Texts header_;
  std::vector<DatedValue> values_;
};

}  // namespace

bool is_perflog(std::string_view text) {
  text = trimmed(text);
  const std::string_view first = text.substr(0, text.find_first_of("\r\n"));
  return is_perflog_header(first) || is_line_of_one_variable(first);
}

std::vector<DatedValue> parse_perflog(const std::string& file, std::string_view text) {
  return PerflogReader(file).read(text);
}

}  // namespace headroom
