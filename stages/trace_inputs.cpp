#include "stages/trace_inputs.hpp"

#include "analysis/model/version.hpp"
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
  Table summary = empty_summary_table();
  const Texts& nodes = trace.labels.objects[TraceLevel::node];
  if (!nodes.empty())
    summary.add_row({run, "machine", node_range_text(std::ssize(nodes), nodes.front(), nodes.back())});
  summary.add_row({run, "processes", std::to_string(entry.ranks)});
  summary.add_row({run, "threads", std::to_string(entry.threads)});
  summary.add_row({run, "analysed_by", program_version()});

  Tables tables;
  tables.add(runs_table(run, entry));
  tables.add(std::move(summary));
  tables.add(of_run(run, trace.diagnostics.table()));
  return tables;
}

}  // namespace headroom
