#include "stages/attribute.hpp"

#include <fmt/core.h>

#include <cmath>
#include <ranges>
#include <utility>

#include "analysis/calls/categories.hpp"
#include "analysis/threads/thread_times.hpp"
#include "io/binary/function_index.hpp"
#include "io/binary/symbol_origins.hpp"

namespace headroom {
namespace {

/// Finds the function of each location, and enters it into the run when it is first seen there.
class LocationNamer {
 public:
  LocationNamer(const Samples& samples, const BinaryOf& binary_of, const ClassRules& rules, SampledRun& run)
      : samples_(samples), binary_of_(binary_of), rules_(rules), run_(run), files_(samples.files.size()) {
    named_.places.resize(samples.locations.size());
    is_named_.resize(samples.locations.size());
  }

  const NamedLocations& named() const { return named_; }
  SampledFunction& function(std::uint32_t index) { return *functions_[index]; }

  NamedLocations::Place name(std::uint32_t index) {
    if (is_named_[index]) return named_.places[index];
    is_named_[index] = true;
    const Location& location = samples_.locations[index];
    File& file = file_at(location.file);
    const std::optional<ElfFile>& elf = file.binary.elf;
    const std::uint64_t address =
        elf ? elf->address_of_offset(location.offset).value_or(no_function) : no_function;
    const auto symbol = address == no_function ? std::nullopt : elf->function_at(address);
    const CodeAddress key{file.binary.id, symbol ? symbol->begin : no_function};
    const auto [entry, is_new] =
        index_of_function_.try_emplace(key, static_cast<std::uint32_t>(functions_.size()));
    if (is_new) add_function(key, symbol.value_or(FunctionSymbol{}), file);
    return named_.places[index] = {entry->second, symbol ? address : no_function};
  }

 private:
  struct File {
    FoundBinary& binary;
    ModuleCategories categories;
    std::optional<SymbolUnits> units;
  };

  File& file_at(std::uint32_t index) {
    if (files_[index]) return *files_[index];
    const MappedFile& mapped = samples_.files[index];
    FoundBinary& binary = binary_of_(mapped);
    SampledModule& known = run_.modules.try_emplace(binary.id, binary.module).first->second;
    known = std::min(known, binary.module);
    const bool is_program = binary.elf ? binary.elf->is_executable() : mapped.is_program;
    const auto defines = [&binary](const std::string& symbol) {
      return binary.elf && !binary.elf->functions().named(symbol).empty();
    };
    return files_[index].emplace(
        binary, ModuleCategories(rules_.categories, binary.module.name, is_program, defines));
  }

  void add_function(const CodeAddress& key, const FunctionSymbol& code, File& file) {
    const std::string& symbol = code.symbol;
    const std::string& module = file.binary.module.name;
    const CategoryRule& rule = file.categories.rule_for(symbol);
    const auto [entry, is_new] = run_.functions.try_emplace(key);
    SampledFunction& function = entry->second;
    if (is_new) {
      const std::string name = !symbol.empty()              ? demangle(symbol.substr(0, symbol.find("@@")))
                               : key.address != no_function ? fmt::format("{:#x}", key.address)
                               : module.starts_with('[')    ? module
                                                            : "[unknown]";
      function = {symbol, name, rule.category, rule.has_loops_analysed};
      if (!symbol.empty() && !symbol.ends_with("@plt")) {
        if (!file.units) file.units.emplace(*file.binary.elf);
        // A system library has several versions of some functions, which are one to its users.
        function.origin = {.parameters = parameters_of(symbol),
                           .unit = file.units->unit_of(code),
                           .address = is_user_code(rule.category) ? key.address : 0};
      }
    }
    function.category = std::min(function.category, rule.category);
    functions_.push_back(&function);

    NamedLocations::Function& named =
        named_.functions.emplace_back(key, rule.category, is_outlined_region(symbol));
    if (is_user_code(rule.category)) return;
    named.has_pause = key.address != no_function && file.binary.has_spin_wait(code);
    named.symbol_rules = rules_matching(rules_.uses, &UseRule::frames, symbol);
    named.module_rules = rules_matching(rules_.uses, &UseRule::modules, module);
  }

  const Samples& samples_;
  const BinaryOf& binary_of_;
  const ClassRules& rules_;
  SampledRun& run_;
  std::vector<std::optional<File>> files_;
  std::vector<bool> is_named_;
  std::map<CodeAddress, std::uint32_t> index_of_function_;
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
    run_.stacks.add(
        is_sparse() ? node : instruction_node(node, kept_address(leaf)),
        {{period, is_spin(use) ? period : 0, is_overhead(use) ? period : 0, as_real(count.weight.samples)}});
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

}  // namespace

std::vector<CallSite> name_locations(const Samples& samples, const BinaryOf& binary_of,
                                     const ClassRules& rules, SampledRun& run) {
  LocationNamer namer(samples, binary_of, rules, run);
  std::vector<CallSite> sites;
  for (std::uint32_t location = 0; location < samples.locations.size(); ++location) {
    const NamedLocations::Place place = namer.name(location);
    sites.push_back({namer.named().functions[place.function].key, place.address});
  }
  return sites;
}

void attribute_samples(const FileSamples& file, const ClassRules& rules, SampledRun& run) {
  const Samples& samples = file.samples;
  LocationNamer namer(samples, file.binary_of, rules, run);
  ContextFinder contexts(samples, namer.named(), rules.uses);
  add_self_times(samples, namer);
  std::map<int, std::vector<const SampledThread*>> threads_of_rank;
  for (const SampledThread& thread : samples.threads)
    threads_of_rank[file.rank_of_pid.at(thread.pid)].push_back(&thread);
  StackAdder stacks(samples, namer, contexts, run);
  for (const auto& [rank, of_rank] : threads_of_rank) stacks.add_rank(rank, of_rank);

  std::vector<SplitThread> threads = split_threads(samples, namer.named(), contexts);
  if (file.replay) {
    ActivityTracker tracker(samples, namer.named(), threads);
    file.replay(tracker);
    if (!tracker.effective().is_empty())
      run.effective_by_clock[file.clock].merge(tracker.effective(), most_usage_bins);
  }
  for (std::size_t index = 0; index < threads.size(); ++index) {
    for (const auto& [number, split] : threads[index].functions) {
      SampledFunction& function = namer.function(number);
      function.spin_period += split.spin_period;
      function.overhead_period += split.overhead_period;
      function.longest_period = std::max(function.longest_period, split.period);
    }
    const SampledThread& thread = samples.threads[index];
    RankSummary& rank = run.ranks[file.rank_of_pid.at(thread.pid)];
    rank.span.cover(thread.seen);
    rank.is_selected = rank.is_selected || thread.is_selected;
    rank.threads[thread.tid] = std::move(threads[index].summary);
  }
}

}  // namespace headroom
