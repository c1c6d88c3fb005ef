#include "stages/loop_evidence.hpp"

#include <algorithm>
#include <utility>

#include "analysis/base/error.hpp"
#include "io/perf/read_registers.hpp"

namespace headroom {
namespace {

constexpr std::size_t most_evidence_parts = 8;
/// Taking a sample takes up to a tenth of this.
constexpr std::uint64_t shortest_interval_ns = 60'000;

class EvidenceGatherer {
 public:
  EvidenceGatherer(const perf::Survey& survey, std::size_t part_index,
                   std::function<FoundBinary&(const MappedFile&)> binary_of)
      : survey_(survey),
        part_index_(part_index),
        binary_of_(std::move(binary_of)),
        binaries_(survey.files.size()) {}

  void watch(std::size_t index, const HotLoop& loop) {
    for (const AddressRange& range : loop.loop.own_ranges)
      ranges_[{loop.module, range.end}] = {range.begin, index};
  }

  EvidenceOfLoops gather() && {
    perf::for_each_placed_sample(survey_, [this](const perf::PlacedSample& placed) { note(placed); });
    return std::move(evidence_);
  }

 private:
  struct WatchedRange {
    std::uint64_t begin = 0;
    std::size_t loop = 0;
  };
  struct LastSample {
    std::size_t loop = SIZE_MAX;
    RegisterSample sample;

    const RegisterSample* within(std::size_t next_loop, const RegisterSample& next, std::uint64_t least_ns,
                                 std::uint64_t most_ns) const {
      const std::uint64_t interval_ns = next.time_ns - sample.time_ns;
      return loop == next_loop && interval_ns >= least_ns && interval_ns <= most_ns ? &sample : nullptr;
    }
  };
  struct ThreadHistory {
    LastSample tick;  ///< of the densest clock
    LastSample any;
  };

  void note(const perf::PlacedSample& placed) {
    const FoundBinary*& binary = binaries_[placed.location.file];
    if (!binary) binary = &binary_of_(survey_.files[placed.location.file]);
    const auto address = binary->elf ? binary->elf->address_of_offset(placed.location.offset) : std::nullopt;
    if (!address) return;
    const auto range = ranges_.upper_bound({binary->id, *address});
    if (range == ranges_.end() || range->first.module != binary->id || *address < range->second.begin) return;

    estimates::LoopEvidence& evidence = evidence_[range->second.loop];
    if (placed.is_of_main_event)
      evidence.counts[static_cast<std::size_t>(placed.counted)] += {1, placed.sample.period};
    auto registers = placed.registers(*address, binary->elf->architecture() == "aarch64");
    if (!registers) return;
    const std::size_t loop = range->second.loop;
    const estimates::ThreadKey thread = estimates::thread_key(part_index_, placed.sample.tid);
    ThreadHistory& history = history_of_thread_[placed.sample.tid];
    const bool is_tick = placed.is_of_main_event && placed.counted == Counted::nanoseconds;
    // A thread's clock stops while it does not run, so a longer wait than the period shows a switch.
    const std::uint64_t period_ns = placed.sample.period;
    evidence.add(
        thread, *registers, placed.top_of_stack(),
        is_tick ? history.tick.within(loop, *registers, period_ns / 10 * 9, period_ns / 10 * 11) : nullptr);
    if (is_tick) {
      evidence.period_ns = std::max(evidence.period_ns, period_ns);
      history.tick.loop = loop;
      history.tick.sample = *registers;  // in place, which spares an allocation
    }
    if (const auto* close =
            history.any.within(loop, *registers, shortest_interval_ns, evidence.period_ns / 10 * 8))
      evidence.add_close_pair(thread, *registers, *close);
    history.any = {loop, std::move(*registers)};
  }

  const perf::Survey& survey_;
  std::size_t part_index_;
  std::function<FoundBinary&(const MappedFile&)> binary_of_;
  std::vector<const FoundBinary*> binaries_;
  std::map<CodeAddress, WatchedRange> ranges_;  ///< by their end
  std::map<std::uint32_t, ThreadHistory> history_of_thread_;
  EvidenceOfLoops evidence_;
};

}  // namespace

std::vector<std::size_t> evidence_parts(const RunInput& input) {
  const std::size_t count = std::min(input.files.size(), most_evidence_parts);
  std::vector<std::size_t> indices(count);
  for (std::size_t index = 0; index < count; ++index) indices[index] = index * input.files.size() / count;
  return indices;
}

void gather_evidence(std::size_t run, std::size_t part_index, const InputPart& part,
                     const std::vector<HotLoop>& loops, perf::LatestSurvey& surveys, BinaryFinder& binaries,
                     EvidenceOfLoops& evidence) {
  if (std::ranges::count(loops, run, &HotLoop::run) == 0) return;
  const perf::Survey* survey = nullptr;
  try {
    if (!perf::may_hold_loop_evidence(part.path)) return;
    survey = &surveys.of(part.path);
  } catch (const InputError&) {
    return;  // reading its samples has reported it
  }
  const std::filesystem::path folder = std::filesystem::absolute(part.path).parent_path();
  const std::int64_t recorded_unix_s = recording_unix_s(survey->header.features.started_unix_s, part.path);
  EvidenceGatherer gatherer(*survey, part_index, [&](const MappedFile& file) -> FoundBinary& {
    return binaries.find(file, folder, recorded_unix_s);
  });
  for (std::size_t index = 0; index < loops.size(); ++index) {
    if (loops[index].run == run) gatherer.watch(index, loops[index]);
  }
  merge_evidence(evidence, std::move(gatherer).gather());
}

void merge_evidence(EvidenceOfLoops& kept, EvidenceOfLoops&& others) {
  for (auto& [loop, evidence] : others) kept[loop].merge(std::move(evidence));
}

}  // namespace headroom
