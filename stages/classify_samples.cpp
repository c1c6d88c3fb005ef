#include "stages/classify_samples.hpp"

#include <fmt/core.h>

#include <cmath>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "analysis/base/error.hpp"
#include "analysis/base/spelling.hpp"
#include "analysis/calls/categories.hpp"
#include "analysis/openmp/regions.hpp"
#include "analysis/threads/activity.hpp"
#include "analysis/threads/phases.hpp"
#include "analysis/threads/run_clock.hpp"
#include "analysis/threads/sampled_tracks.hpp"
#include "analysis/threads/thread_times.hpp"
#include "analysis/threads/wall_time.hpp"
#include "analysis/threads/working_threads.hpp"
#include "io/binary/call_target.hpp"
#include "io/binary/function_index.hpp"
#include "io/binary/perf_map.hpp"
#include "io/binary/spin_wait.hpp"
#include "io/binary/symbol_origins.hpp"
#include "stages/mark_frames.hpp"

namespace headroom {
namespace {

/// The names and classes of a binary's functions, which are the same for every rank and run.
class FunctionClasses {
 public:
  struct Function {
    SampledFunction described;
    NamedLocations::Function classes;
  };

  /// `ran_as_program` counts only for a binary that was not found.
  static FunctionClasses& of(Binary& binary, bool ran_as_program, const ClassRules& rules) {
    const bool is_program = binary.elf ? binary.elf->is_executable() : ran_as_program;
    return binary.cached<std::map<bool, FunctionClasses>>()
        .try_emplace(is_program, binary, is_program, rules)
        .first->second;
  }

  FunctionClasses(const Binary& binary, bool is_program, const ClassRules& rules)
      : binary_(binary),
        rules_(rules),
        categories_(rules.categories, binary.name, is_program, [&binary](const std::string& symbol) {
          return binary.elf && !binary.elf->functions().named(symbol).empty();
        }) {}

  const Function& operator[](const FunctionSymbol& code) {
    const auto known = functions_.find(code.begin);
    return known != functions_.end() ? known->second : functions_[code.begin] = classify(code);
  }

 private:
  Function classify(const FunctionSymbol& code) {
    const std::string& symbol = code.symbol;
    const CategoryRule& rule = categories_.rule_for(symbol);
    const std::string name = !symbol.empty()                 ? demangle(symbol.substr(0, symbol.find("@@")))
                             : code.begin != no_function     ? fmt::format("{:#x}", code.begin)
                             : binary_.name.starts_with('[') ? binary_.name
                                                             : "[unknown]";
    Function function{
        {symbol, name, rule.category, rule.has_loops_analysed && binary_.name != generated_code_name},
        {{binary_.id, code.begin}, rule.category, is_outlined_region(symbol)}};
    function.classes.is_standard_template = is_standard_template(symbol);
    function.classes.state = state_of_module(binary_.name);
    if (function.classes.state != SampledState::user)
      function.described.category = function.classes.category = Category::system;
    if (binary_.elf && !symbol.empty() && !symbol.ends_with("@plt")) {
      if (!units_) units_.emplace(*binary_.elf);
      // A system library has several versions of some functions, which are one to its users.
      function.described.origin = {.parameters = parameters_of(symbol),
                                   .unit = units_->unit_of(code),
                                   .address = is_user_code(rule.category) ? code.begin : 0};
    }
    if (is_user_code(rule.category)) return function;
    function.classes.has_pause =
        binary_.elf && code.begin != no_function && has_spin_wait_instruction(*binary_.elf, code);
    function.classes.symbol_rules = rules_matching(rules_.uses, &UseRule::frames, symbol);
    function.classes.module_rules = rules_matching(rules_.uses, &UseRule::modules, binary_.name);
    return function;
  }

  const Binary& binary_;
  const ClassRules& rules_;
  ModuleCategories categories_;
  std::optional<SymbolUnits> units_;
  std::unordered_map<std::uint64_t, Function> functions_;
};

/// Finds the function of each location, and enters it into the run when it is first seen there.
class LocationNamer {
 public:
  LocationNamer(const Samples& samples, Binaries& binaries, const ClassRules& rules, SampledRun& run)
      : samples_(samples), binaries_(binaries), rules_(rules), run_(run), files_(samples.files.size()) {
    named_.places.resize(samples.locations.size());
    is_named_.resize(samples.locations.size());
  }

  const NamedLocations& named() const { return named_; }
  SampledFunction& function(std::uint32_t index) { return *functions_[index]; }

  NamedLocations::Place name(std::uint32_t index) {
    if (is_named_[index]) return named_.places[index];
    is_named_[index] = true;
    const Location& location = samples_.locations[index];
    const auto [binary, classes] = file_at(location.file);
    const Binary::Place place = binary->place_of_offset(location.offset);
    NamedLocations::Place& named =
        named_.places[index] = {index_of(*place.function, *classes), place.address};
    if (place.address == no_function || !binary->elf ||
        !is_user_code(named_.functions[named.function].category))
      return named;
    if (const auto target = direct_call_target(*binary->elf, place.address + 1)) {
      const FunctionSymbol& called = *binary->place_at(*target).function;
      if (called.begin == *target && called.symbol.ends_with("@plt")) named.stub = index_of(called, *classes);
    }
    return named;
  }

 private:
  using File = std::pair<Binary*, FunctionClasses*>;

  std::uint32_t index_of(const FunctionSymbol& code, FunctionClasses& classes) {
    const auto [entry, is_new] =
        index_of_function_.try_emplace(&code, static_cast<std::uint32_t>(functions_.size()));
    if (is_new) {
      const FunctionClasses::Function& known = classes[code];
      SampledFunction& function =
          run_.functions.try_emplace(known.classes.key, known.described).first->second;
      function.category = std::min(function.category, known.described.category);
      functions_.push_back(&function);
      named_.functions.push_back(known.classes);
    }
    return entry->second;
  }

  File file_at(std::uint32_t index) {
    if (files_[index].first) return files_[index];
    const MappedFile& mapped = samples_.files[index];
    const auto& [module, binary] = binaries_.find(mapped, samples_.folder, samples_.recorded_unix_s);
    SampledModule& known = run_.modules.try_emplace(binary.id, module).first->second;
    if (module < known) known = module;
    return files_[index] = {&binary, &FunctionClasses::of(binary, mapped.is_program, rules_)};
  }

  const Samples& samples_;
  Binaries& binaries_;
  const ClassRules& rules_;
  SampledRun& run_;
  std::vector<File> files_;
  std::vector<bool> is_named_;
  std::unordered_map<const FunctionSymbol*, std::uint32_t> index_of_function_;
  std::vector<SampledFunction*> functions_;
  NamedLocations named_;
};

void add_self_times(const Samples& samples, LocationNamer& namer) {
  std::vector<Weight> self(samples.locations.size());
  for (const SampledThread& thread : samples.threads) {
    for (const SampleCount& count : thread.counts) self[count.leaf] += count.weight;
  }
  for (std::uint32_t location = 0; location < self.size(); ++location) {
    if (self[location].samples == 0) continue;
    const NamedLocations::Place place = namer.name(location);
    namer.function(place.function).self_by_address[place.address] += self[location];
  }
}

/// The threads of a lane count as one.
void add_longest_times(const std::vector<RankThread>& threads, LocationNamer& namer) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint64_t> by_lane_and_function;
  for (const RankThread& thread : threads) {
    const std::uint32_t lane = thread.summary->lane;
    for (const auto& [function, split] : thread.split->functions) {
      const std::uint64_t period =
          lane == 0 ? split.period : by_lane_and_function[{lane, function}] += split.period;
      namer.function(function).longest_period = std::max(namer.function(function).longest_period, period);
    }
  }
}

/// Enters one file's stacks into the run's tree, and each rank's times into that and the flat profile.
class StackAdder {
 public:
  StackAdder(const Samples& samples, LocationNamer& namer, ContextFinder& contexts, SampledRun& run)
      : samples_(samples),
        namer_(namer),
        contexts_(contexts),
        run_(run),
        callers_(samples.call_paths.size()) {}

  /// `threads` are all those of the rank.
  void add_rank(int rank, const std::vector<const SampledThread*>& threads) {
    std::map<std::uint32_t, FunctionSamples> functions;
    for (const SampledThread* thread : threads) {
      for (const SampleCount& count : thread->counts) {
        const NamedLocations::Place leaf = namer_.name(count.leaf);
        functions[leaf.function].dense[kept_address(leaf)] += as_real(count.weight.period);
      }
      if (samples_.stack_source == StackSource::none) continue;
      for (const SampleCount& count : stacks_of(*thread, samples_))
        add_stack(count, functions[namer_.name(count.leaf).function]);
    }
    std::vector<CallTree::Value> flat;
    std::vector<CallTree::Value> times;
    for (auto& [function, sampled] : functions) {
      const FrameId frame = run_.flat_profile.intern({.code = namer_.named().functions[function].key});
      flat.push_back(
          {.node = run_.flat_profile.child(CallTree::root, frame), .amount = sum_of(sampled.dense)});
      if (samples_.stack_source == StackSource::none)
        sampled.paths[function_node(0, function)] = sampled.dense;
      add_times(sampled, times);
    }
    run_.flat_profile.keep_rank(rank, std::move(flat));
    run_.stacks.keep_rank(rank, std::move(times));
    if (samples_.stack_source == StackSource::none) run_.has_rank_without_stacks = true;
  }

  /// Whether it counts is known only from the roles, but those need its functions first.
  void name_blocked(const TimedSample& sample) {
    namer_.name(sample.leaf);
    for (const std::uint32_t location : samples_.call_paths[sample.callers]) namer_.name(location);
  }

  void add_blocked(const SampleCount& count, std::uint64_t ns) {
    const std::uint32_t leaf = namer_.name(count.leaf).function;
    CallValues values;
    values.amounts[static_cast<std::size_t>(CallMetric::blocked)] = as_real(ns);
    run_.stacks.add(function_node(count.callers, leaf), values);
    namer_.function(contexts_.user_call_of(leaf, count.callers).site.function).blocked_period += ns;
  }

 private:
  using NodeId = CallTree::NodeId;
  using FrameId = CallTree::FrameId;
  using PeriodByAddress = std::map<std::uint64_t, double>;

  /// Of one rank.
  struct FunctionSamples {
    PeriodByAddress dense;
    std::map<NodeId, PeriodByAddress> paths;  ///< the stacks that end in it
  };

  static double sum_of(const PeriodByAddress& periods) {
    double sum = 0;
    for (const auto& [address, period] : periods) sum += period;
    return sum;
  }

  void add_stack(const SampleCount& count, FunctionSamples& sampled) {
    const NamedLocations::Place leaf = namer_.name(count.leaf);
    const NodeId node = function_node(count.callers, leaf.function);
    const CpuUse use = contexts_.context_of(leaf.function, count.callers).use;
    const double period = as_real(count.weight.period);
    run_.stacks.add(is_sparse() ? node : instruction_node(node, kept_address(leaf)),
                    {{period, is_spin(use) ? period : 0, is_overhead(use) ? period : 0,
                      as_real(count.weight.samples), is_sparse() ? 0 : as_real(count.weight.squares)}});
    if (is_in_kernel(namer_.named().functions[leaf.function].state)) {
      const UserCall call = contexts_.user_call_of(leaf.function, count.callers);
      namer_.function(call.site.function).kernel_period += count.weight.period;
    }
    if (period > 0) sampled.paths[node][kept_address(leaf)] += period;
  }

  /// Splits a function's self time among its paths as its stacks are, and then among its instructions. For
  /// that, the dense samples are better than sparse stacks, but with many paths they would give too many
  /// values.
  void add_times(const FunctionSamples& sampled, std::vector<CallTree::Value>& times) {
    constexpr std::size_t most_dense_paths = 4;
    const double self = sum_of(sampled.dense);
    double in_stacks = 0;
    for (const auto& [node, periods] : sampled.paths) in_stacks += sum_of(periods);
    for (const auto& [node, periods] : sampled.paths) {
      const bool uses_dense = is_sparse() && sampled.paths.size() <= most_dense_paths;
      const double scale = (uses_dense ? sum_of(periods) : self) / in_stacks;
      for (const auto& [address, period] : uses_dense ? sampled.dense : periods)
        times.push_back({.node = instruction_node(node, address), .amount = std::round(period * scale)});
    }
  }

  bool is_sparse() const { return samples_.stack_source == StackSource::unwound_sparsely; }

  /// Only code that is inspected has lines and loops to tell its addresses apart.
  std::uint64_t kept_address(const NamedLocations::Place& place) {
    return namer_.function(place.function).has_loops_analysed ? place.address : no_function;
  }

  NodeId instruction_node(NodeId function, std::uint64_t address) {
    if (address == no_function) return function;
    if (!instruction_) instruction_ = run_.stacks.intern({.kind = FrameKind::instruction});
    return run_.stacks.child(function, *instruction_, address);
  }

  NodeId function_node(std::uint32_t path, std::uint32_t function) {
    auto& [caller, address] = callers_[path];
    if (caller == CallTree::root) {
      for (const std::uint32_t location : std::views::reverse(samples_.call_paths[path])) {
        const NamedLocations::Place site = namer_.name(location);
        caller = run_.stacks.child(caller, frame_of(site.function), std::exchange(address, site.address));
      }
    }
    return run_.stacks.child(caller, frame_of(function), address);
  }

  FrameId frame_of(std::uint32_t function) {
    while (frames_.size() <= function)
      frames_.push_back(run_.stacks.intern({.code = namer_.named().functions[frames_.size()].key}));
    return frames_[function];
  }

  const Samples& samples_;
  LocationNamer& namer_;
  ContextFinder& contexts_;
  SampledRun& run_;
  std::vector<std::pair<NodeId, std::uint64_t>>
      callers_;                  ///< by call path: the innermost, and its call's address
  std::vector<FrameId> frames_;  ///< by function
  std::optional<FrameId> instruction_;
};

/// `run` must not hold any samples of these ranks yet. `whole` has the ranks with their roles outside the
/// function that the samples were cut to, if any. `afterwards` sees their names.
void add_samples(const Samples& samples, Binaries& binaries, const ClassRules& rules,
                 const std::map<int, RankSummary>& whole, SampledRun& run,
                 const std::function<void(const SampledPart&)>& afterwards = {}) {
  LocationNamer namer(samples, binaries, rules, run);
  ContextFinder contexts(samples, namer.named(), rules.uses);
  add_self_times(samples, namer);
  std::map<int, std::vector<const SampledThread*>> threads_of_rank;
  for (const SampledThread& thread : samples.threads) threads_of_rank[thread.rank].push_back(&thread);
  StackAdder stacks(samples, namer, contexts, run);
  for (const auto& [rank, of_rank] : threads_of_rank) stacks.add_rank(rank, of_rank);

  if (samples.blocked_log)
    samples.blocked_log->for_each([&](const TimedSample& sample) { stacks.name_blocked(sample); });

  std::vector<SplitThread> threads = split_threads(samples, namer.named(), contexts);
  if (samples.timeline || samples.blocked_log) {
    ActivityTracker tracker(samples, namer.named(), contexts, threads);
    if (samples.blocked_log)
      samples.blocked_log->for_each([&](const TimedSample& sample) { tracker.add_blocked(sample); });
    if (samples.timeline) samples.timeline->for_each([&](const TimedSample& sample) { tracker.add(sample); });
    if (samples.timeline && !tracker.effective().is_empty())
      run.effective_by_clock[samples.clock].merge(tracker.effective(), most_usage_bins);
  }
  std::map<int, std::vector<RankThread>> split_of_rank;
  for (std::size_t index = 0; index < threads.size(); ++index) {
    for (const auto& [number, split] : threads[index].functions) {
      SampledFunction& function = namer.function(number);
      function.spin_period += split.spin_period;
      function.overhead_period += split.overhead_period;
    }
    const SampledThread& thread = samples.threads[index];
    RankSummary& rank = run.ranks[thread.rank];
    rank.span.cover(thread.seen);
    rank.is_selected = rank.is_selected || thread.is_selected;
    note_useful_time(threads[index]);
    const ThreadSummary& summary = rank.threads[thread.tid] = std::move(threads[index].summary);
    split_of_rank[thread.rank].push_back({&thread, &threads[index], &summary});
  }
  for (const int rank : samples.ranks) {
    RankSummary& summary = run.ranks.at(rank);
    assign_roles(summary);
    if (whole.contains(rank)) keep_roles_of_run(whole.at(rank), summary);
    add_longest_times(split_of_rank[rank], namer);
    if (samples.unit != PeriodUnit::nanoseconds) continue;
    split_wall_time(samples, namer.named(), contexts, split_of_rank[rank], summary, run,
                    [&](const SampleCount& count, std::uint64_t ns) { stacks.add_blocked(count, ns); });
  }
  for (std::size_t index = samples.locations.size() - samples.probed_locations;
       index < samples.locations.size(); ++index)
    namer.name(static_cast<std::uint32_t>(index));
  if (afterwards) afterwards({samples, namer.named(), contexts, threads, run});
}

void check_stacks_are_whole(const Samples& samples) {
  if (samples.stack_source == StackSource::unwound && samples.timeline) return;
  throw InputError(
      "--within needs the time and the whole stack of every sample, and the recording in {} lacks them. "
      "Record "
      "again with the default sampler of 'headroom record', or leave the option out",
      samples.folder);
}

/// Returns the ranks as they are without `function`, if that is named.
std::map<int, RankSummary> cut_to_phase(const std::string& function, Samples& samples, Binaries& binaries,
                                        const ClassRules& rules, SampledRun& run) {
  constexpr std::size_t near_names = 3;
  if (!function.empty()) check_stacks_are_whole(samples);
  if (samples.threads.empty() ||
      (function.empty() && samples.pauses.empty() && samples.pauses_of_run.empty()))
    return {};
  // What is named here may have no sample left.
  SampledRun whole;
  LocationNamer namer(samples, binaries, rules, whole);
  for (std::uint32_t location = 0; location < samples.locations.size(); ++location) namer.name(location);
  ContextFinder contexts(samples, namer.named(), rules.uses);
  MarkedFrames marked = mark_frames(function, namer.named(), whole, binaries);
  PhaseCutter cutter(samples, namer.named(), contexts, std::move(marked.of_locations), run);
  cutter.cut_pauses();
  if (!function.empty()) {
    for (const int rank : samples.ranks) whole.ranks.try_emplace(rank);
    add_samples(samples, binaries, rules, {}, whole);
    if (!cutter.cut_to_function()) {
      for (const std::string& name :
           nearest_words(function, {marked.names.begin(), marked.names.end()}, near_names))
        run.phase.near_names.insert(name);
    }
  }
  cutter.finish();
  return std::move(whole.ranks);
}

}  // namespace

SampleClassifier::SampleClassifier(Binaries& binaries, const ClassRules& rules, const SampleFilter& filter,
                                   Measurement& measured)
    : binaries_(binaries), rules_(rules), filter_(filter), measured_(measured) {
  measured.samples = SampledRun{.phase = {.function = filter.within}, .filter = filter.description};
  if (!filter.description.empty()) unfiltered.emplace();
}

void SampleClassifier::add_part(std::size_t parts) {
  SampledRun& run = *measured_.samples;
  std::optional<Samples> samples = std::exchange(measured_.raw_samples, std::nullopt);
  if (!samples) return;
  const std::map<int, RankSummary> whole = cut_to_phase(filter_.within, *samples, binaries_, rules_, run);
  if (unfiltered) unfiltered->phase = run.phase;
  for (const int rank : samples->ranks) {
    if (const auto probed = run.probed.ranks.find(rank); probed != run.probed.ranks.end())
      keep_top_regions(probed->second.top_regions);
    if (unfiltered) unfiltered->ranks[rank] = run.ranks.at(rank);
  }
  std::vector<RecordedMpi> recorded = std::exchange(measured_.recorded_mpi, {});
  if (!run.matches_probe_sums()) recorded.clear();
  add_samples(*samples, binaries_, rules_, whole, unfiltered ? *unfiltered : run,
              [&](const SampledPart& part) {
                add_sampled_tracks(part, parts, recorded, tracks);
                for (RecordedMpi& mpi : recorded)
                  recorded_ranks.push_back(
                      sample_between_calls(std::move(mpi), *samples, part.named, part.contexts, run));
              });
  if (!unfiltered) return;
  samples->timeline.reset();
  filter_counts(filter_, *samples);
  if (filter_.selects_times()) return waiting_.push_back(std::move(*samples));
  add_samples(*samples, binaries_, rules_, {}, run);
}

void SampleClassifier::add_waiting_parts(const WindowsByClock& windows) {
  for (; !waiting_.empty(); waiting_.pop_back()) {
    count_within(windows.at(waiting_.back().clock), waiting_.back());
    add_samples(waiting_.back(), binaries_, rules_, {}, *measured_.samples);
  }
}

bool has_loops_analysed(Binary& binary, const FunctionSymbol& function, const ClassRules& rules) {
  return FunctionClasses::of(binary, false, rules)[function].described.has_loops_analysed;
}

void check_run_is_usable(const RunInput& input, const SampledRun& run) {
  if (!run.facts) throw InputError("{}", run.unreadable_files.begin()->second.reason);
  if (run.units.size() > 1) {
    throw InputError(
        "the files of {} sampled different events, which cannot be added up; give each kind as a run of its "
        "own",
        input.path);
  }
  if (input.has_guessed_ranks && !ranks_overlap_in_time(run)) {
    throw InputError(
        "the recordings in {} did not run at the same time, so they are not the ranks of one run; "
        "give each as a RUN of its own, or put rank<R> in the names of those that belong together",
        input.path);
  }
}

}  // namespace headroom
