#include "io/maqao/rows.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/csv/user_table.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/user_text.hpp"

namespace headroom::maqao {
namespace {

namespace fs = std::filesystem;

/// In the order of a function's `cats`. The categories that users define follow, and are their own libraries.
constexpr std::pair<std::string_view, Category> standard_categories[] = {
    {"binary", Category::binary}, {"mpi", Category::mpi},       {"omp", Category::openmp},
    {"math", Category::math},     {"system", Category::system}, {"pthread", Category::pthread},
    {"io", Category::io},         {"string", Category::string}, {"memory", Category::memory},
    {"others", Category::others}};

UserTable tool_table(const fs::path& file, const std::vector<WantedColumn>& wanted) {
  return {file.string(), read_user_text(file), wanted, WrittenBy::tool};
}

/// A column in which every cell must be a number from 0 to `most`.
Reals amounts(const UserTable& table, std::size_t column, double most = 1e15) {
  Reals values = table.numbers(column);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (is_absent(values[row]) || values[row] < 0 || values[row] > most)
      throw InputError("{}; expected a number from 0 to {:g}", table.describe(row, column), std::floor(most));
  }
  return values;
}

Reals percentages(const UserTable& table, std::size_t column) { return amounts(table, column, 100.5); }

/// From "a.h:3-4,b.c:10-12".
std::vector<SourceSpan> spans_in(const std::string& source_info) {
  std::vector<SourceSpan> spans;
  for (const std::string& part : split(source_info, ',')) {
    const std::size_t colon = part.rfind(':');
    SourceSpan span{.file = part.substr(0, colon)};
    char dash = 0;
    std::istringstream lines(part.substr(colon + 1));
    if (colon != std::string::npos && lines >> span.first_line >> dash >> span.last_line)
      spans.push_back(span);
  }
  return spans;
}

/// The list does not say which lines were inlined. Those tend to be in headers, or further up in the file.
SourceSpan own_span(const std::vector<SourceSpan>& spans) {
  constexpr unsigned widest_gap_lines = 20;
  const auto is_header = [](const SourceSpan& span) {
    const std::string extension = fs::path(span.file).extension().string();
    return extension.empty() || extension.starts_with(".h") || extension == ".tcc";
  };
  SourceSpan own;
  for (const SourceSpan& span : spans) {
    if (span.file == own.file && span.first_line <= own.last_line + widest_gap_lines) {
      own.first_line = std::min(own.first_line, span.first_line);
      own.last_line = std::max(own.last_line, span.last_line);
    } else if (is_header(own) || !is_header(span)) {
      own = span;
    }
  }
  return own;
}

Category largest_category(const std::string& shares) {
  Reals values;
  for (const std::string& share : split(shares, ',')) values.push_back(parse_number(share));
  const auto largest = static_cast<std::size_t>(std::ranges::max_element(values) - values.begin());
  if (!(values[largest] > 0)) return Category::others;
  return largest < std::size(standard_categories) ? standard_categories[largest].second : Category::libraries;
}

}  // namespace

ThreadRows read_threads(const fs::path& file) {
  enum Column : std::size_t { node, process, thread, seconds, samples, first_category };
  std::vector<WantedColumn> wanted{
      {{"node"}}, {{"process"}}, {{"thread"}}, {{"time (s)"}}, {{"nb cycle events"}}};
  std::vector<Category> categories;
  const UserTable fixed_part = tool_table(file, wanted);
  for (const std::string& heading : fixed_part.header()) {
    if (!heading.ends_with(" (%)")) continue;
    wanted.push_back({{lower_case(heading)}});
    const std::string name = lower_case(heading.substr(0, heading.rfind(' ')));
    const auto* const known = std::ranges::find(standard_categories, name == "exe" ? "binary" : name,
                                                [](const auto& entry) { return entry.first; });
    categories.push_back(known == std::end(standard_categories) ? Category::libraries : known->second);
  }

  const UserTable table = tool_table(file, wanted);
  const Reals all_seconds = amounts(table, seconds);
  const Reals all_samples = amounts(table, samples);
  std::vector<Reals> shares;
  for (std::size_t column = first_category; column < wanted.size(); ++column)
    shares.push_back(percentages(table, column));
  const auto id_in = [&](std::size_t row, Column column) {
    const double id = parse_number(table.texts(column)[row]);
    if (is_absent(id)) throw InputError("{}; expected a number, or _ALL", table.describe(row, column));
    return std::llround(id);
  };
  ThreadRows rows;
  for (std::size_t row = 0; row < table.size(); ++row) {
    const auto is_all = [&](Column column) { return lower_case(table.texts(column)[row]) == "_all"; };
    ThreadRow entry{.node = table.texts(node)[row], .seconds = all_seconds[row], .samples = all_samples[row]};
    for (std::size_t index = 0; index < categories.size(); ++index)
      entry.category_pct[index_of(categories[index])] += shares[index][row];
    if (!is_all(thread)) {
      entry.pid = id_in(row, process);
      entry.tid = id_in(row, thread);
      rows.threads.push_back(std::move(entry));
    } else if (is_all(node) && is_all(process)) {
      rows.whole_run = std::move(entry);
    }
  }
  return rows;
}

/// A function's "inclusive" time is with its loops, and without its callees.
std::vector<FunctionRow> read_functions(const fs::path& file) {
  enum Column : std::size_t { module, name, source, shares, self, id };
  const UserTable table = tool_table(file, {{{"module"}},
                                            {{"function_name"}},
                                            {{"source_info"}},
                                            {{"cats"}},
                                            {{"inc_time_p", "time_p"}},
                                            {{"function_id"}, false}});
  const Reals self_pct = percentages(table, self);
  const Texts& ids = table.texts(id);
  std::vector<FunctionRow> functions;
  for (std::size_t row = 0; row < table.size(); ++row) {
    const std::vector<SourceSpan> spans = spans_in(table.texts(source)[row]);
    FunctionRow function{
        {.module = table.texts(module)[row],
         .name = table.texts(name)[row],
         .category = largest_category(table.texts(shares)[row]),
         .source = own_span(spans)},
        {},
        self_pct[row],
        fmt::format("{}\n{}\n{}", table.texts(module)[row], table.texts(name)[row], ids[row])};
    for (const SourceSpan& span : spans) function.files.push_back(span.file);
    functions.push_back(std::move(function));
  }
  return functions;
}

std::vector<LoopRow> read_loops(const fs::path& file) {
  enum Column : std::size_t { id, module, function, source, level, self };
  const UserTable table = tool_table(file, {{{"loop_id"}},
                                            {{"module"}},
                                            {{"function_name"}},
                                            {{"source_info"}},
                                            {{"level"}},
                                            {{"exc_time_p", "time_p"}}});
  const Reals ids = table.numbers(id);
  const Reals self_pct = percentages(table, self);
  std::vector<LoopRow> loops;
  for (std::size_t row = 0; row < table.size(); ++row) {
    const auto known = enum_named<LoopLevel>(loop_level_names, lower_case(table.texts(level)[row]));
    if (!known)
      throw InputError("{}; expected Single, Innermost, InBetween or Outermost", table.describe(row, level));
    loops.push_back({fmt::format("{:.0f}", ids[row]), table.texts(module)[row], table.texts(function)[row],
                     own_span(spans_in(table.texts(source)[row])), *known, self_pct[row]});
  }
  return loops;
}

LoopModel read_loop_model(const fs::path& file) {
  enum Column : std::size_t {
    path,
    address,
    paths,
    instructions,
    packed,
    efficiency,
    cycles,
    first_what_if,
    first_stride = first_what_if + 4
  };
  std::vector<WantedColumn> wanted{{{"path id"}}};
  for (const char* heading : {"addr", "nb paths", "nb instructions", "packed ratio all", "vec eff ratio all",
                              "cycles l1", "cycles l1 if clean", "cycles l1 if fp arith vectorized",
                              "cycles l1 if fully vectorized", "cycles l1 if only fp arith", "stride_0",
                              "stride_1", "stride_n", "stride_unknown", "stride_indirect"})
    wanted.push_back({{heading}, false});
  const UserTable table = tool_table(file, wanted);
  if (table.size() == 0) return {};
  std::vector<Reals> numbers(wanted.size());
  for (std::size_t column = paths; column < wanted.size(); ++column) numbers[column] = table.numbers(column);
  const auto streams_in = [&](std::size_t row) {
    const Reals* strides = &numbers[first_stride];
    return StreamCounts{strides[0][row], strides[1][row], strides[2][row], strides[3][row], strides[4][row]};
  };

  // The means over the paths are in the row AVG, which a loop that CQA gave up on lacks.
  const Texts& names = table.texts(path);
  const auto mean =
      std::min<std::size_t>(std::ranges::find(names, "avg", lower_case) - names.begin(), names.size() - 1);
  LoopModel model{.paths = numbers[paths][mean],
                  .instructions = numbers[instructions][mean],
                  .cost = {.cycles = numbers[cycles][mean],
                           .vector_pct = numbers[packed][mean],
                           .vector_efficiency_pct = numbers[efficiency][mean],
                           .streams = streams_in(mean)}};
  for (std::size_t what_if = 0; what_if < model.cost.cycles_if.size(); ++what_if)
    model.cost.cycles_if[what_if] = numbers[first_what_if + what_if][mean];
  const std::string& hex = table.texts(address)[mean];
  if (std::from_chars(hex.data(), hex.data() + hex.size(), model.address, 16).ptr != hex.data() + hex.size())
    model.address = 0;
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (row != mean || table.size() == 1) model.streams_of_path.push_back(streams_in(row));
  }
  return model;
}

std::vector<UnitRow> read_units(const fs::path& file) {
  const UserTable table = tool_table(file, {{{"module"}}, {{"src_file"}}, {{"opts"}}});
  std::vector<UnitRow> units;
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (!table.texts(2)[row].empty())
      units.push_back({table.texts(0)[row], table.texts(1)[row], table.texts(2)[row]});
  }
  return units;
}

std::optional<ScalingRow> read_scaling(const fs::path& file, double run_index) {
  const UserTable table =
      tool_table(file, {{{"run_index"}}, {{"time"}}, {{"ideal_speedup"}}, {{"speedup"}}, {{"efficiency"}}});
  const Reals indices = table.numbers(0);
  const Reals seconds = table.numbers(1);
  const Reals ideal = table.numbers(2);
  const Reals speedup = table.numbers(3);
  const Reals efficiency = table.numbers(4);
  std::optional<ScalingRow> found;
  bool is_weak = false;
  for (std::size_t row = 0; row < table.size(); ++row) {
    // Nothing else in a folder tells weak scaling from strong.
    is_weak = is_weak || (std::abs(ideal[row] - 1) > 0.1 && efficiency[row] == speedup[row]);
    if (indices[row] == run_index) found = {seconds[row] * speedup[row], speedup[row], efficiency[row]};
  }
  if (found) found->is_weak = is_weak;
  return found;
}

Settings read_pairs(const fs::path& file) {
  const UserTable table = tool_table(file, {{{"metric"}}, {{"value"}}});
  Settings pairs;
  for (std::size_t row = 0; row < table.size(); ++row) pairs[table.texts(0)[row]] = table.texts(1)[row];
  return pairs;
}

}  // namespace headroom::maqao
