#include "pipeline/parallel/whole_run_reader.hpp"

#include "io/rules/class_rules.hpp"
#include "pipeline/cli/hotspot_arguments.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "stages/deal.hpp"
#include "stages/maqao_runs.hpp"
#include "stages/vtune_runs.hpp"

namespace headroom {

std::vector<Tables> read_whole_runs(
    const Ranks& ranks, const RunsToRead& runs,
    const std::function<Tables(const RunInput&, const std::string& run)>& read) {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(runs.inputs.size());
  for (const RunInput& input : runs.inputs) sizes.push_back(1 + input_bytes(input));
  std::map<std::size_t, Tables> tables_of_input;
  ranks.together([&] {
    for (const std::size_t index : share_of_rank(sizes, ranks.rank(), ranks.size()))
      tables_of_input[index] = read(runs.inputs[index], runs.ids[index]);
  });
  return gather_in_order(ranks, std::move(tables_of_input));
}

std::vector<Tables> read_maqao_runs(const Ranks& ranks, const RunsToRead& runs, const Arguments&) {
  return read_whole_runs(ranks, runs, maqao_tables);
}

std::vector<Tables> read_vtune_runs(const Ranks& ranks, const RunsToRead& runs, const Arguments& arguments) {
  VtuneSettings settings;
  ranks.together([&] {
    settings = {read_class_rules(arguments.value("rules").value_or("")).categories,
                hotspot_options(arguments), arguments.has("usage-thresholds")};
  });
  return read_whole_runs(ranks, runs, [&](const RunInput& input, const std::string& run) {
    return vtune_tables(input, run, settings);
  });
}

}  // namespace headroom
