#include "stages/attribute.hpp"

#include <fmt/core.h>

#include "analysis/hotspots/categories.hpp"
#include "analysis/hotspots/thread_times.hpp"

namespace headroom {
namespace {

/// Finds the function of each location, and enters it into the run when it is first seen there.
class LocationNamer {
 public:
  LocationNamer(const Samples& samples, const BinaryOf& binary_of, const std::vector<CategoryRule>& rules,
                SampledRun& run)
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
    const File& file = file_at(location.file);
    const std::optional<ElfFile>& elf = file.binary.elf;
    const std::uint64_t address =
        elf ? elf->address_of_offset(location.offset).value_or(no_function) : no_function;
    const auto symbol = address == no_function ? std::nullopt : elf->function_at(address);
    const CodeAddress key{file.binary.id, symbol ? symbol->begin : no_function};
    const auto [entry, is_new] =
        index_of_function_.try_emplace(key, static_cast<std::uint32_t>(functions_.size()));
    if (is_new) add_function(key, symbol ? symbol->symbol : "", file.categories);
    return named_.places[index] = {entry->second, symbol ? address : no_function};
  }

 private:
  struct File {
    FoundBinary& binary;
    ModuleCategories categories;
  };

  const File& file_at(std::uint32_t index) {
    if (files_[index]) return *files_[index];
    const MappedFile& mapped = samples_.files[index];
    FoundBinary& binary = binary_of_(mapped);
    SampledModule& known = run_.modules.try_emplace(binary.id, binary.module).first->second;
    known = std::min(known, binary.module);
    const bool is_program = binary.elf ? binary.elf->is_executable() : mapped.is_program;
    return files_[index].emplace(binary, ModuleCategories(rules_, binary.module.name, is_program));
  }

  void add_function(const CodeAddress& key, const std::string& symbol, const ModuleCategories& categories) {
    const CategoryRule& rule = categories.rule_for(symbol);
    const auto [entry, is_new] = run_.functions.try_emplace(key);
    SampledFunction& function = entry->second;
    if (is_new) {
      const std::string name = !symbol.empty()              ? demangle(symbol)
                               : key.address == no_function ? "[unknown]"
                                                            : fmt::format("{:#x}", key.address);
      function = {symbol, name, rule.category, rule.has_loops_analysed};
    }
    function.category = std::min(function.category, rule.category);
    functions_.push_back(&function);
    named_.functions.push_back({key, rule.category, is_outlined_region(symbol)});
  }

  const Samples& samples_;
  const BinaryOf& binary_of_;
  const std::vector<CategoryRule>& rules_;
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

void add_stacks(const Samples& samples, LocationNamer& namer, SampledRun& run) {
  std::vector<std::map<CodeAddress, Weight>*> leaves_of_path(samples.call_paths.size());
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
      (*leaves)[key_of(namer.name(count.leaf))] += count.weight;
    }
  }
}

}  // namespace

void attribute_samples(const Samples& samples, const std::map<std::uint32_t, int>& rank_of_pid,
                       const BinaryOf& binary_of, const std::vector<CategoryRule>& rules, SampledRun& run) {
  LocationNamer namer(samples, binary_of, rules, run);
  add_self_times(samples, namer);
  if (samples.stack_source != StackSource::none) add_stacks(samples, namer, run);

  std::vector<ThreadSummary> summaries = summarise_threads(samples, namer.named());
  for (std::size_t index = 0; index < summaries.size(); ++index) {
    const SampledThread& thread = samples.threads[index];
    RankSummary& rank = run.ranks[rank_of_pid.at(thread.pid)];
    rank.span.cover(thread.seen);
    rank.threads[thread.tid] = std::move(summaries[index]);
  }
}

}  // namespace headroom
