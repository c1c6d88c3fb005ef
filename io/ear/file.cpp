#include "io/ear/file.hpp"

#include <algorithm>
#include <set>

#include "analysis/model/error.hpp"
#include "io/csv/user_table.hpp"
#include "io/ear/columns.hpp"
#include "io/file/input_file.hpp"

namespace headroom::ear {
namespace {

constexpr int most_gpus = 32;
constexpr std::string_view node_headings = "nodename,node_id";
constexpr std::string_view job_headings = "jobid,job_id,jid,id";
constexpr std::string_view step_headings = "stepid,step_id";

/// The pieces of `text` between any of `separators`, without blanks or quotes around them.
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

struct HeaderLine {
  Texts headings;  ///< in lower case
  bool has_rows_below = false;

  /// The first of `choices`, which are separated by commas, that is here after `prefix`; or empty.
  std::string find(std::string_view choices, const std::string& prefix = "") const {
    for (const std::string& choice : pieces_of(choices, ",")) {
      if (std::ranges::find(headings, prefix + choice) != headings.end()) return prefix + choice;
    }
    return "";
  }
  bool has(std::string_view choices) const { return !find(choices).empty(); }

  std::optional<FileKind> kind() const {
    if (!has(node_metrics[Signature::node_w].headings)) {
      const bool lists_jobs = has("id") && has("step_id") && has("app_id") && has("start_time");
      return lists_jobs ? std::optional(FileKind::jobs) : std::nullopt;
    }
    if (has("job-step")) return FileKind::summary;
    if (!has(node_headings)) return std::nullopt;
    return has("timestamp,iter_time_sec,iterations,first_event") ? FileKind::loops : FileKind::apps;
  }
};

std::optional<HeaderLine> find_header_line(std::string_view text) {
  constexpr std::size_t searched_bytes = 32 << 10;
  const std::string start = lower_case(text.substr(0, searched_bytes));
  for (const std::string_view line : lines_of(start)) {
    HeaderLine header{pieces_of(line, ",;\t|")};
    if (!header.kind()) continue;
    const auto end = static_cast<std::size_t>(line.data() + line.size() - start.data());
    header.has_rows_below = text.find_first_of("0123456789", end) != std::string_view::npos;
    return header;
  }
  return std::nullopt;
}

/// The columns of a file by their headings. One that is missing reads as absent or empty.
class NamedColumns {
 public:
  NamedColumns(const std::string& file, std::string_view text, const HeaderLine& header)
      : header_(header), names_(distinct_headings(header)), table_(file, text, wanted(names_)) {}

  std::size_t size() const { return table_.size(); }
  Reals numbers(std::string_view choices, const std::string& prefix = "") const {
    const auto column = index_of(choices, prefix);
    return column ? table_.numbers(*column) : Reals(size(), absent);
  }
  Texts texts(std::string_view choices) const {
    const auto column = index_of(choices);
    return column ? table_.texts(*column) : Texts(size());
  }

  /// Fails unless every cell of the column, if there is one, passes the test.
  void require(std::string_view choices, std::string_view expected, auto test) const {
    const auto column = index_of(choices);
    for (std::size_t row = 0; column && row < size(); ++row) {
      if (!test(row)) throw InputError("{}; expected {}", table_.describe(row, *column), expected);
    }
  }
  /// `otherwise` in every row if there is no such column.
  Integers whole_numbers(std::string_view choices, std::int64_t otherwise) const {
    const Reals reals = numbers(choices);
    require(choices, "a whole number", [&](std::size_t row) {
      return std::abs(reals[row]) < 1e15 && reals[row] == std::floor(reals[row]);
    });
    Integers integers;
    for (const double real : reals) integers.push_back(is_absent(real) ? otherwise : std::llround(real));
    return integers;
  }

 private:
  static Texts distinct_headings(const HeaderLine& header) {
    const std::set<std::string> names(header.headings.begin(), header.headings.end());
    return {names.upper_bound(""), names.end()};
  }
  static std::vector<WantedColumn> wanted(const Texts& names) {
    const HeaderLine keys{pieces_of("dc_node_power_w,dc-node-power,job-step,step_id", ",")};
    std::vector<WantedColumn> columns;
    for (const std::string& name : names) columns.push_back({{name}, keys.has(name)});
    return columns;
  }
  std::optional<std::size_t> index_of(std::string_view choices, const std::string& prefix = "") const {
    const std::string name = header_.find(choices, prefix);
    if (name.empty()) return std::nullopt;
    return std::ranges::lower_bound(names_, name) - names_.begin();
  }

  const HeaderLine& header_;
  Texts names_;
  UserTable table_;
};

template <class Value>
void fill(std::vector<FileRow>& rows, Value FileRow::* member, std::vector<Value> values) {
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row].*member = std::move(values[row]);
}

void read_identities(const NamedColumns& columns, std::vector<FileRow>& rows) {
  const Integers jobs = columns.whole_numbers(job_headings, StepId::unknown);
  const Integers steps = columns.whole_numbers(step_headings, 0);
  const Integers apps = columns.whole_numbers("appid", 0);
  // Some releases write the batch step as a signed number.
  for (std::size_t row = 0; row < rows.size(); ++row)
    rows[row].id = {jobs[row], static_cast<std::uint32_t>(steps[row]), apps[row]};
  fill(rows, &FileRow::node, columns.texts(node_headings));
  columns.require(node_headings, "a node's name", [&](std::size_t row) { return !rows[row].node.empty(); });
  fill(rows, &FileRow::name, columns.texts("jobname,app_id,application"));
  fill(rows, &FileRow::policy, columns.texts("policy"));
}

void read_signatures(const NamedColumns& columns, std::vector<FileRow>& rows) {
  for (std::size_t metric = 0; metric < node_metrics.size(); ++metric) {
    const Reals values = columns.numbers(node_metrics[metric].headings);
    for (std::size_t row = 0; row < rows.size(); ++row) rows[row].signature.node[metric] = values[row];
  }
  // For a step without EAR's library, newer releases have only the node daemon's figures.
  for (const auto& [metric, heading] : {std::pair(Signature::node_w, "nodemgr_dc_node_power_w"),
                                        std::pair(Signature::seconds, "nodemgr_time_sec")}) {
    const Reals values = columns.numbers(heading);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      double& value = rows[row].signature.node[metric];
      if (!(value > 0) && values[row] > 0) value = values[row];
    }
    columns.require(node_metrics[metric].headings, "a number from 0 to 1e9",
                    [&, metric = metric](std::size_t row) {
                      return rows[row].signature.node[metric] >= 0 && rows[row].signature.node[metric] <= 1e9;
                    });
  }
}

/// Returns whether the file has columns for GPUs. The oldest files count them from 1.
bool read_gpus(const NamedColumns& columns, const HeaderLine& header, std::vector<FileRow>& rows) {
  int index = 0;
  for (int number = 0; number <= most_gpus; ++number) {
    const std::string prefix = fmt::format("gpu{}_", number);
    if (header.find(gpu_metrics[Signature::gpu_w].headings, prefix).empty()) continue;
    const Reals watts = columns.numbers(gpu_metrics[Signature::gpu_w].headings, prefix);
    const bool is_present = std::ranges::any_of(watts, [](double power) { return power > 0; });
    for (std::size_t metric = 0; is_present && metric < gpu_metrics.size(); ++metric) {
      const Reals values = columns.numbers(gpu_metrics[metric].headings, prefix);
      for (std::size_t row = 0; row < rows.size(); ++row) {
        if (watts[row] > 0) rows[row].signature.gpus[index][metric] = values[row];
      }
    }
    ++index;
  }
  return index > 0;
}

/// The library's own start and end, and where it did not run the job's. 0 stands for none.
Reals unix_times(const NamedColumns& columns, const std::string& edge) {
  Reals times(columns.size(), absent);
  for (const char* prefix : {"", "job_", "job_earl_"}) {
    const Reals given = columns.numbers(edge, prefix);
    for (std::size_t row = 0; row < times.size(); ++row)
      times[row] = given[row] > 0 ? given[row] : times[row];
    columns.require(prefix + edge, "seconds since 1970",
                    [&](std::size_t row) { return !(given[row] > 1e11); });
  }
  return times;
}

void read_times(const NamedColumns& columns, std::vector<FileRow>& rows) {
  fill(rows, &FileRow::start_unix_s, unix_times(columns, "start_time"));
  fill(rows, &FileRow::end_unix_s, unix_times(columns, "end_time"));
  fill(rows, &FileRow::elapsed_s, columns.numbers("elapsed"));
  fill(rows, &FileRow::timestamp_s, columns.numbers("timestamp"));
  columns.require("timestamp", "a time in seconds", [&](std::size_t row) {
    return rows[row].timestamp_s >= 0 && rows[row].timestamp_s <= 1e11;
  });
}

/// "173373-14", or "173373-sb" for the batch step.
std::optional<StepId> parse_job_step(const std::string& text) {
  const Texts parts = pieces_of(lower_case(text), "-");
  if (parts.size() != 2) return std::nullopt;
  const double job = parse_number(parts[0]);
  const double step = parts[1].starts_with("sb") ? StepId::batch_step : parse_number(parts[1]);
  if (!(job < 1e15 && step < 1e15)) return std::nullopt;
  return StepId{std::llround(job), std::llround(step)};
}

void read_summaries(const NamedColumns& columns, std::vector<FileRow>& rows) {
  const Texts ids = columns.texts("job-step");
  columns.require("job-step", "a job and a step, such as 173373-14",
                  [&](std::size_t row) { return parse_job_step(ids[row]).has_value(); });
  fill(rows, &FileRow::node_count, columns.whole_numbers("nodes#,nodes", 1));
  columns.require("nodes#,nodes", "1 or more", [&](std::size_t row) { return rows[row].node_count > 0; });
  fill(rows, &FileRow::energy_j, columns.numbers("energy(j)"));
  const Reals gigahertz = columns.numbers("freq(ghz)");
  const Reals gflops_per_w = columns.numbers("gflops/watt,gflops/w");
  for (std::size_t row = 0; row < rows.size(); ++row) {
    rows[row].id = parse_job_step(ids[row]).value_or(StepId{});
    auto& means = rows[row].signature.node;
    means[Signature::cpu_khz] = gigahertz[row] * 1e6;
    means[Signature::cpu_gflops] = gflops_per_w[row] * means[Signature::node_w];
  }
}

/// A last line without a line end is cut short if it has fewer cells than the line before.
bool remove_cut_line(std::string& text) {
  const std::size_t last = text.find_last_of('\n');
  if (last == std::string::npos || last == 0 || last + 1 == text.size()) return false;
  const std::size_t previous = text.find_last_of('\n', last - 1);
  if (previous == std::string::npos) return false;
  const auto separators = [&](std::size_t begin, std::size_t end) {
    return std::ranges::count(std::string_view(text).substr(begin, end - begin), ';');
  };
  if (separators(last, text.size()) >= separators(previous, last)) return false;
  text.resize(last + 1);
  return true;
}

/// eacct's summary marks a missing value with dashes.
void blank_out_dashes(std::string& text) {
  for (std::size_t at = 0; (at = text.find("---", at)) != std::string::npos;) text.replace(at, 3, "   ");
}

}  // namespace

std::optional<FileKind> file_kind(const std::filesystem::path& path) {
  constexpr std::uint64_t sniffed_bytes = 32 << 10;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  std::string start = InputFile(path).read(0, sniffed_bytes);
  // So a file in UTF-16 is known too, and is refused by name.
  std::erase_if(start, [](char byte) { return byte == 0 || (byte & 0x80) != 0; });
  const auto header = find_header_line(start);
  return header ? header->kind() : std::nullopt;
}

File read_file(const std::filesystem::path& path) {
  std::string text = read_user_text(path);
  Diagnostics diagnostics;
  if (remove_cut_line(text)) {
    diagnostics.add(Severity::warning, "cut_row",
                    fmt::format("{} stops within its last row, which is left out", path.string()));
  }
  const auto header = find_header_line(text);
  const auto kind = header ? header->kind() : std::nullopt;
  if (!kind) throw InputError("{}: expected the header line of one of EAR's files", path.string());
  File file{.kind = *kind, .may_hold_means = header->has("job_earl_start_time"), .diagnostics = diagnostics};
  if (!header->has_rows_below) return file;
  if (file.kind == FileKind::summary) blank_out_dashes(text);

  const NamedColumns columns(path.string(), text, *header);
  file.rows.resize(columns.size());
  read_identities(columns, file.rows);
  read_times(columns, file.rows);
  if (file.kind == FileKind::jobs) return file;
  read_signatures(columns, file.rows);
  file.has_gpu_columns = read_gpus(columns, *header, file.rows);
  if (file.kind == FileKind::summary) read_summaries(columns, file.rows);
  return file;
}

}  // namespace headroom::ear
