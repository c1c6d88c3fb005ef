#include "stages/attribute.hpp"

#include <fmt/core.h>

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
    named.named_by_rules = rules_matching(rules_.uses, &UseRule::frames, symbol);
    named.housed_by_rules = rules_matching(rules_.uses, &UseRule::modules, module);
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

void add_stacks(const Samples& samples, LocationNamer& namer, ContextFinder& contexts, SampledRun& run) {
  std::vector<std::map<CodeAddress, StackWeight>*> leaves_of_path(samples.call_paths.size());
  const auto key_of = [&](const NamedLocations::Place& place) {
    return namer.named().functions[place.function].key;
  };
  for (const SampledThread& thread : samples.threads) {
    for (const SampleCount& count : stacks_of(thread, samples)) {
      auto& leaves = leaves_of_path[count.callers];
      if (!leaves) {
        std::vector<CallSite> callers;
        for (const std::uint32_t location : samples.call_paths[count.callers]) {
          const NamedLocations::Place place = namer.name(location);
          callers.push_back({key_of(place), place.address});
        }
        leaves = &run.stacks[callers];
      }
      const NamedLocations::Place leaf = namer.name(count.leaf);
      const CpuUse use = contexts.context_of(leaf.function, count.callers).use;
      StackWeight& weight = (*leaves)[key_of(leaf)];
      weight.all += count.weight;
      weight.spin_period += is_spin(use) ? count.weight.period : 0;
      weight.overhead_period += is_overhead(use) ? count.weight.period : 0;
      if (samples.stack_source != StackSource::unwound_sparsely &&
          namer.function(leaf.function).has_loops_analysed)
        weight.by_address[leaf.address] += count.weight;
    }
  }
}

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
  if (samples.stack_source != StackSource::none) add_stacks(samples, namer, contexts, run);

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
    rank.threads[thread.tid] = std::move(threads[index].summary);
  }
}

}  // namespace headroom
