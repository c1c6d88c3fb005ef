#include "io/ear/file.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <string_view>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/csv/user_table.hpp"
#include "io/ear/columns.hpp"
#include "io/file/input_file.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/user_text.hpp"

namespace headroom::ear {

// A column is asked for by `choices`: its headings in all dialects, in lower case and separated by commas.
// The first that a file has is taken.

/// The pieces of `text` between any of `separators`, without blanks or quotes around them.
Texts pieces_of(std::string_view text, std::string_view separators);

/// The headings in one line, whatever separates them.
class HeaderLine {
 public:
  explicit HeaderLine(std::string_view line);

  /// In text order.
  const Texts& headings() const { return headings_; }
  /// The place in headings() of `prefix` followed by one of `choices`.
  std::optional<std::size_t> find(std::string_view choices, const std::string& prefix = "") const;
  bool has(std::string_view choices, const std::string& prefix = "") const {
    return find(choices, prefix).has_value();
  }

 private:
  Texts headings_;
};

/// The columns under a header. One that is missing reads as absent or empty.
class NamedColumns {
 public:
  NamedColumns(const std::string& file, std::string_view text, const HeaderLine& header);

  std::size_t size() const { return table_.size(); }
  Texts texts(std::string_view choices) const;
  Reals numbers(std::string_view choices, const std::string& prefix = "") const;
  /// `otherwise` in every row if there is no such column.
  Integers whole_numbers(std::string_view choices, std::int64_t otherwise) const;

  /// Fails unless every row of the column, if there is one, passes the test.
  void require(std::string_view choices, std::string_view expected, auto test) const {
    const auto column = header_.find(choices);
    for (std::size_t row = 0; column && row < size(); ++row) {
      if (!test(row)) throw InputError("{}; expected {}", table_.describe(row, *column), expected);
    }
  }

 private:
  const HeaderLine& header_;
  UserTable table_;
};

namespace {

/// All columns. Every kind of file has one of the keys, by which the table finds its header again.
std::vector<WantedColumn> wanted_columns(const HeaderLine& header) {
  const HeaderLine keys("dc_node_power_w,dc-node-power,job-step,step_id");
  std::vector<WantedColumn> columns;
  for (const std::string& heading : header.headings()) columns.push_back({{heading}, keys.has(heading)});
  return columns;
}

constexpr std::size_t searched_bytes = 32 << 10;
constexpr int most_gpus = 32;
constexpr std::string_view node_headings = "nodename,node_id";
constexpr std::string_view job_headings = "jobid,job_id,jid,id";
constexpr std::string_view step_headings = "stepid,step_id";

/// Only EAR has a column TPI, so a file that lacks others is still known, and can be refused for them.
std::optional<FileKind> kind_of(const HeaderLine& header) {
  if (header.has("job-step")) return FileKind::summary;
  if (header.has("id") && header.has("step_id") && header.has("app_id") && header.has("start_time"))
    return FileKind::jobs;
  const bool has_power = header.has("dc_node_power_w,dc-node-power") && header.has(node_headings);
  if (!has_power && !(header.has("cpi") && header.has("tpi"))) return std::nullopt;
  return header.has("timestamp,iter_time_sec,iterations,first_event") ? FileKind::loops : FileKind::apps;
}

struct Header {
  HeaderLine line;
  FileKind kind;
  std::size_t end = 0;  ///< in the text
};

std::optional<Header> find_header(std::string_view text) {
  for (const std::string_view line : lines_of(text.substr(0, searched_bytes))) {
    const HeaderLine headings(line);
    if (const auto kind = kind_of(headings))
      return Header{headings, *kind, static_cast<std::size_t>(line.data() + line.size() - text.data())};
  }
  return std::nullopt;
}

void check_columns(const std::filesystem::path& path, const Header& header) {
  const auto require = [&](std::string_view choices, std::string_view name) {
    if (header.line.has(choices)) return;
    throw InputError("{} looks like a file of EAR, but has no column {}; keep the headings as EAR wrote them",
                     path.string(), name);
  };
  if (header.kind == FileKind::jobs) return;
  require(node_metrics[Signature::node_w].headings, "DC_NODE_POWER_W");
  if (header.kind != FileKind::loops) require(node_metrics[Signature::seconds].headings, "TIME_SEC");
  require(header.kind == FileKind::summary ? "nodes#,nodes" : node_headings,
          header.kind == FileKind::summary ? "NODES#" : "NODENAME");
}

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
  columns.require(node_headings, "a node's name; remove any row of totals", [&](std::size_t row) {
    constexpr std::array<std::string_view, 5> no_names{"", "total", "sum", "average", "mean"};
    return std::ranges::find(no_names, lower_case(rows[row].node)) == no_names.end();
  });
  fill(rows, &FileRow::name, columns.texts("jobname,app_id,application"));
  fill(rows, &FileRow::policy, columns.texts("policy"));
}

void read_signatures(const NamedColumns& columns, FileKind kind, std::vector<FileRow>& rows) {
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
    if (kind == FileKind::loops && metric == Signature::seconds) continue;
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
    if (!header.has(gpu_metrics[Signature::gpu_w].headings, prefix)) continue;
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
  if (is_absent(job + step) || job + step > 1e15) return std::nullopt;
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

void add_rows(const NamedColumns& columns, const HeaderLine& header, File& file) {
  std::vector<FileRow> rows(columns.size());
  read_identities(columns, rows);
  read_times(columns, rows);
  if (file.kind != FileKind::jobs) read_signatures(columns, file.kind, rows);
  file.has_gpu_columns = read_gpus(columns, header, rows);
  if (file.kind == FileKind::summary) read_summaries(columns, rows);
  std::ranges::move(rows, std::back_inserter(file.rows));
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

std::optional<FileKind> file_kind(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  std::string start = InputFile(path).read(0, searched_bytes);
  // So a file in UTF-16 is known too, and is refused by name.
  std::erase_if(start, [](char byte) { return byte == 0 || (byte & 0x80) != 0; });
  const auto header = find_header(start);
  return header ? std::optional(header->kind) : std::nullopt;
}

File read_file(const std::filesystem::path& path) {
  constexpr std::uint64_t most_bytes = 1 << 30;
  // A table of texts takes ten times its bytes, so the rows are read in pieces.
  constexpr std::size_t piece_bytes = 8 << 20;
  std::string text = read_user_text(path, most_bytes);
  const auto header = find_header(text);
  if (!header) throw InputError("{}: expected the header line of one of EAR's files", path.string());
  check_columns(path, *header);
  File file{.kind = header->kind, .may_hold_means = header->line.has("job_earl_start_time")};
  if (remove_cut_line(text)) {
    file.diagnostics.add(Severity::warning, "cut_row",
                         fmt::format("{} stops within its last row, which is left out", path.string()));
  }
  // eacct's summary marks a missing value with dashes.
  if (file.kind == FileKind::summary) text = replaced(std::move(text), "---", "   ");

  // Empty lines stand for the earlier pieces, so that a message has the right line.
  std::string lead = text.substr(0, header->end);
  for (std::size_t begin = header->end; text.find_first_of("0123456789", begin) != std::string::npos;) {
    const std::string piece =
        text.substr(begin, std::min(text.find('\n', begin + piece_bytes), text.size()) - begin);
    add_rows(NamedColumns(path.string(), lead + piece, header->line), header->line, file);
    lead.append(static_cast<std::size_t>(std::ranges::count(piece, '\n')), '\n');
    begin += piece.size();
  }
  return file;
}

}  // namespace headroom::ear
