#include "pipeline/parallel/ovni_trace.hpp"

#include "io/ovni/replay.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"
#include "stages/deal.hpp"

namespace headroom {
namespace {

std::vector<std::size_t> own_looms(const Ranks& ranks, const ovni::Folder& folder) {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(folder.looms.size());
  for (const ovni::Loom& loom : folder.looms) sizes.push_back(loom.bytes());
  return share_of_rank(sizes, ranks.rank(), ranks.size());
}

}  // namespace

Trace read_ovni_trace(const Ranks& ranks, const std::filesystem::path& path, const SelectRecords& select,
                      ovni::Rows rows) {
  ovni::Folder folder;
  ranks.on_root([&] { folder = ovni::read_folder(path); });
  broadcast(ranks, folder);
  const ovni::Rules rules(folder.release);
  const std::vector<std::size_t> looms = own_looms(ranks, folder);

  std::vector<ovni::LoomSurvey> surveys;
  ovni::Findings findings;
  ranks.together([&] {
    for (const std::size_t loom : looms) surveys.push_back(ovni::survey_loom(folder, loom, rules, findings));
  });
  findings = merged_everywhere(ranks, std::move(findings));

  Trace trace;
  TraceRecords found;
  Progress progress(ranks, "reading " + folder.source);
  Diagnostics replayed;
  ranks.together([&] {
    const ovni::TracePlan plan(folder, rules, findings, rows);
    const RecordSelection selection = select(plan.header);
    trace = plan.empty_trace(selection);
    found = TraceRecords(trace.layout.count(TraceLevel::thread));
    for (std::size_t index = 0; index < looms.size(); ++index) {
      replayed.merge(ovni::replay_loom(folder, looms[index], rules, std::exchange(surveys[index], {}), plan,
                                       selection, found));
      progress.report(static_cast<double>(index + 1) / static_cast<double>(looms.size()));
    }
  });
  deliver_records(ranks, found, trace);
  replayed = merged_everywhere(ranks, std::move(replayed));
  trace.diagnostics.merge(replayed);
  return trace;
}

}  // namespace headroom
