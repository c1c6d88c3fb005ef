#include "stages/trace_inputs.hpp"

#include "analysis/base/version.hpp"
#include "analysis/runs/rows.hpp"
#include "io/paraver/prv_header.hpp"

namespace headroom {

std::vector<RunInput> find_paraver_runs(const std::filesystem::path& path) {
  if (!paraver::is_trace(path)) return {};
  std::filesystem::path name = path.filename();
  for (const char* extension : {".gz", ".prv"}) {
    if (name.extension() == extension) name = name.stem();
  }
  return {{.name = name.string(),
           .path = path.string(),
           .parts = {{path.string(), std::filesystem::file_size(path)}}}};
}

std::vector<bool> traces_to_split(const std::vector<RunInput>& inputs, int rank_count) {
  constexpr std::uint64_t most_bytes_for_one_rank = 256 << 20;
  std::uint64_t total = 0;
  for (const RunInput& input : inputs) total += input_bytes(input);
  const std::uint64_t limit =
      std::min(total / static_cast<std::uint64_t>(rank_count), most_bytes_for_one_rank);
  std::vector<bool> is_split(inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index)
    is_split[index] = input_bytes(inputs[index]) > limit;
  return is_split;
}

Tables trace_run_tables(const std::string& run, const RunEntry& entry, const Trace& trace) {
  std::vector<SummaryRow> summary;
  const Texts& nodes = trace.labels.objects[TraceLevel::node];
  if (!nodes.empty())
    summary.push_back({.run = run,
                       .key = "machine",
                       .value = node_range_text(std::ssize(nodes), nodes.front(), nodes.back())});
  summary.push_back({.run = run, .key = "processes", .value = std::to_string(entry.ranks)});
  summary.push_back({.run = run, .key = "threads", .value = std::to_string(entry.threads)});
  summary.push_back({.run = run, .key = "analysed_by", .value = std::string(program_version())});

  Tables tables;
  tables.add(runs_table(run, entry));
  tables.add(summary);
  tables.add(of_run(run, trace.diagnostics.table()));
  return tables;
}

}  // namespace headroom
