#include "analysis/loops/jump_tables.hpp"

#include <set>

#include "analysis/code/loop.hpp"
#include "analysis/loops/definitions.hpp"

namespace headroom {
namespace {

constexpr std::uint64_t most_table_entries = 4096;

struct JumpTable {
  std::uint64_t address = 0;
  unsigned entry_bytes = 0;
  bool is_signed = false;
  std::uint64_t base = 0;
  std::uint64_t scale = 1;

  std::uint64_t target_of(std::uint64_t entry) const {
    const unsigned unused_bits = 64 - 8 * entry_bytes;
    if (is_signed)
      entry = static_cast<std::uint64_t>(static_cast<std::int64_t>(entry << unused_bits) >> unused_bits);
    return base + scale * entry;
  }
};

std::optional<JumpTable> table_loaded_by(const FlowGraph& graph, std::size_t load) {
  const auto& memory = graph.instructions()[load].memory;
  if (!memory || memory->bytes == 0 || memory->bytes > 8) return std::nullopt;
  JumpTable table{static_cast<std::uint64_t>(memory->address.constant), memory->bytes};
  int indices = 0;
  for (const Term& term : memory->address.terms) {
    if (term.name == registers::none) continue;
    const auto start = term.coefficient == 1 ? constant_before(graph, load, term.name) : std::nullopt;
    table.address += start.value_or(0);
    indices += !start;
  }
  return indices == 1 ? std::optional(table) : std::nullopt;
}

/// The table from which the result of `instruction` is computed.
std::optional<JumpTable> table_behind(const FlowGraph& graph, std::size_t instruction, int depth = 0) {
  constexpr int deepest = 6;
  const auto& result = graph.instructions()[instruction].result;
  if (!result || depth > deepest) return std::nullopt;
  auto base = static_cast<std::uint64_t>(result->value.constant);
  std::optional<JumpTable> table;
  for (const Term& term : result->value.terms) {
    if (term.name == registers::none) continue;
    if (const auto value = constant_before(graph, instruction, term.name)) {
      base += term.times(*value);
      continue;
    }
    if (table) return std::nullopt;
    if (term.name == registers::memory) {
      table = table_loaded_by(graph, instruction);
    } else if (const auto writers = reaching_definitions(graph, instruction, term.name); !writers.empty()) {
      table = table_behind(graph, writers.front(), depth + 1);
    }
    if (!table) return std::nullopt;
    table->base = term.times(table->base);
    table->scale = term.times(table->scale);
  }
  if (table) {
    table->base += base;
    table->is_signed |= result->extends_sign;
  }
  return table;
}

/// The number of entries that the range check before `jump` lets through.
std::optional<std::uint64_t> checked_entries(const FlowGraph& graph, std::size_t jump) {
  std::optional<std::uint64_t> most;
  for (const std::size_t guard : graph.blocks()[graph.block_of(jump)].predecessors) {
    const std::size_t branch = graph.blocks()[guard].end - 1;
    const Condition condition = graph.instructions()[branch].condition;
    if (condition < Condition::unsigned_below) continue;
    for (const std::size_t comparison : reaching_definitions(graph, branch, registers::flags)) {
      const auto& difference = graph.instructions()[comparison].result;
      if (!difference || difference->value.terms[1].name != registers::none) continue;
      const std::uint64_t entries = -static_cast<std::uint64_t>(difference->value.constant) +
                                    (condition == Condition::unsigned_at_most);
      if (entries <= most_table_entries) most = std::max(most.value_or(0), entries);
    }
  }
  return most;
}

/// A table without a range check ends at the next table, or at its first entry that leads to no instruction.
/// One amid the code ends where its entries lead out of the function, or at its first case.
std::vector<std::size_t> table_targets(const FlowGraph& graph, std::size_t jump, const JumpTable& table,
                                       const std::set<std::uint64_t>& table_starts,
                                       const NumberReader& read_number, std::vector<std::uint64_t>& missed) {
  const auto entries = checked_entries(graph, jump);
  const AddressRange code{graph.instructions().front().address, graph.instructions().back().address + 1};
  std::uint64_t table_end = UINT64_MAX;
  std::vector<std::size_t> targets;
  for (std::uint64_t index = 0; index < entries.value_or(most_table_entries); ++index) {
    const std::uint64_t address = table.address + index * table.entry_bytes;
    if (address >= table_end || (index > 0 && table_starts.contains(address))) break;
    const auto entry = read_number(address, table.entry_bytes);
    if (!entry) break;
    const std::uint64_t place = table.target_of(*entry);
    const auto target = graph.index_at(place);
    if (!target && !entries && !(code.contains(address) && code.contains(place))) break;
    if (!target) missed.push_back(place);
    if (place > address) table_end = std::min(table_end, place);
    // A table of functions may name this one: that is a tail call.
    if (target && *target != graph.blocks()[graph.entry_block()].begin) targets.push_back(*target);
  }
  return targets;
}

}  // namespace

std::vector<std::uint64_t> resolve_jump_tables(FlowGraph& graph, const NumberReader& read_number) {
  std::vector<std::uint64_t> missed;
  std::set<std::size_t> unresolved;
  for (std::size_t index = 0; index < graph.instructions().size(); ++index)
    if (graph.instructions()[index].flow == Flow::indirect_jump) unresolved.insert(index);

  // The address of an inner switch's table may only be traced once the outer one has its edges.
  std::set<std::uint64_t> table_starts;
  while (true) {
    std::map<std::size_t, JumpTable> tables;
    for (const std::size_t jump : unresolved) {
      if (const auto table = table_behind(graph, jump)) {
        tables.emplace(jump, *table);
        table_starts.insert(table->address);
      }
    }
    if (tables.empty()) return missed;
    std::map<std::size_t, std::vector<std::size_t>> targets_of_jump;
    for (const auto& [jump, table] : tables) {
      targets_of_jump[jump] = table_targets(graph, jump, table, table_starts, read_number, missed);
      unresolved.erase(jump);
    }
    graph.add_jumps(std::move(targets_of_jump));
  }
}

}  // namespace headroom
