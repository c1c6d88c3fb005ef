#include "stages/code_analyzer.hpp"

#include <fmt/format.h>

#include <list>
#include <map>
#include <stdexcept>

#include "analysis/estimates/loop_model.hpp"
#include "analysis/loops/jump_tables.hpp"
#include "analysis/loops/loop_cost.hpp"
#include "analysis/loops/paths.hpp"
#include "analysis/loops/source_span.hpp"
#include "io/binary/code_reader.hpp"
#include "io/binary/debug_info.hpp"
#include "io/binary/pipeline_model.hpp"

namespace headroom {

struct DecodedFunction {
  std::uint64_t entry = 0;
  FlowGraph graph;
  LoopNest nest;
};

namespace {

/// About 12 MB.
constexpr std::size_t most_kept_instructions = 40'000;

/// `stack_of(index)` gives the InlineStack of an instruction of the graph.
SourceScope scope_of_loop(const DecodedFunction& function, std::size_t loop, const auto& stack_of) {
  const NestedLoop& nested = function.nest.loops[loop];
  const auto add_if_known = [&](std::size_t index, std::vector<const InlineStack*>& stacks) {
    const InlineStack& stack = stack_of(index);
    if (!stack.empty() && stack.back().line != 0) stacks.push_back(&stack);
  };
  std::vector<const InlineStack*> instructions;
  for (const std::size_t block : nested.blocks)
    for (std::size_t index = function.graph.blocks()[block].begin; index < function.graph.blocks()[block].end;
         ++index)
      add_if_known(index, instructions);
  std::vector<const InlineStack*> branches;
  for (const std::size_t index : control_branches(function.graph, nested)) add_if_known(index, branches);
  return locate_loop(instructions, branches);
}

/// Without its source.
Loop describe_loop(const DecodedFunction& function, std::size_t index) {
  const NestedLoop& nested = function.nest.loops[index];
  Loop loop{.header = function.graph.instructions_of(nested.header).front().address,
            .parent = nested.parent,
            .level = nested.level,
            .paths = LoopPaths(function.graph, function.nest, index).count(),
            .is_irreducible = nested.is_irreducible};
  for (const std::size_t block : function.nest.own_blocks(index)) {
    for (const Instruction& instruction : function.graph.instructions_of(block)) {
      if (loop.own_ranges.empty() || loop.own_ranges.back().end != instruction.address)
        loop.own_ranges.push_back({instruction.address});
      loop.own_ranges.back().end = instruction.address + instruction.size;
      ++loop.instructions;
      loop.calls += instruction.flow == Flow::call;
    }
  }
  return loop;
}

}  // namespace

struct CodeAnalyzer::State {
  explicit State(const ElfFile& file) : file(file), code(file), debug_info(file) {}

  /// Null if there is no code at `entry`. Valid until the next call.
  const DecodedFunction* decode(std::uint64_t entry) {
    if (const auto kept = std::ranges::find(functions, entry, &DecodedFunction::entry);
        kept != functions.end())
      return &*kept;
    std::vector<Instruction> instructions = code.function_at(entry);
    if (instructions.empty()) return nullptr;
    kept_instructions += instructions.size();
    for (; kept_instructions > most_kept_instructions && !functions.empty(); functions.pop_back())
      kept_instructions -= functions.back().graph.instructions().size();

    FlowGraph graph(std::move(instructions), entry);
    resolve_jump_tables(
        graph, [&](std::uint64_t address, unsigned bytes) { return code.number_at(address, bytes); });
    LoopNest nest = find_loops(graph);
    return &functions.emplace_front(DecodedFunction{entry, std::move(graph), std::move(nest)});
  }

  const DecodedFunction& function_with_loop(std::uint64_t entry, std::size_t loop) {
    const DecodedFunction* function = decode(entry);
    if (!function || loop >= function->nest.loops.size())
      throw std::logic_error(fmt::format("the function at {:x} has no loop {}", entry, loop));
    return *function;
  }

  CycleModel* model_of(const Cpu& cpu) {
    const auto [known, is_new] = models.try_emplace({cpu.name, cpu.vector_bits});
    if (is_new) known->second = make_pipeline_model(file.architecture(), cpu);
    return known->second.get();
  }

  const ElfFile& file;
  CodeReader code;
  DebugInfo debug_info;
  std::list<DecodedFunction> functions;  ///< the latest first
  std::size_t kept_instructions = 0;
  std::map<std::pair<std::string, unsigned>, std::unique_ptr<CycleModel>> models;
};

CodeAnalyzer::CodeAnalyzer(const ElfFile& file) : state_(std::make_unique<State>(file)) {}
CodeAnalyzer::CodeAnalyzer(CodeAnalyzer&&) noexcept = default;
CodeAnalyzer& CodeAnalyzer::operator=(CodeAnalyzer&&) noexcept = default;
CodeAnalyzer::~CodeAnalyzer() = default;

std::uint64_t CodeAnalyzer::owner_of(std::uint64_t function_begin) {
  return state_->code.owner_of(function_begin);
}

FunctionCode CodeAnalyzer::analyse(std::uint64_t entry) {
  DebugInfo& debug_info = state_->debug_info;
  FunctionCode code{.entry = entry, .unit = debug_info.unit_at(entry)};
  const DecodedFunction* function = state_->decode(entry);
  std::vector<InlineStack> stacks;
  if (function)
    for (const Instruction& instruction : function->graph.instructions())
      stacks.push_back(debug_info.stack_at(instruction.address));
  code.source = locate_function(stacks, debug_info.declaration_at(entry));

  for (std::size_t index = 0; function && index < function->nest.loops.size(); ++index) {
    Loop& loop = code.loops.emplace_back(describe_loop(*function, index));
    SourceScope scope =
        scope_of_loop(*function, index, [&](std::size_t at) -> const InlineStack& { return stacks[at]; });
    loop.source = std::move(scope.span);
    loop.inlined_at = std::move(scope.inlined_at);
  }
  return code;
}

LoopCost CodeAnalyzer::cost(std::uint64_t entry, std::size_t loop_index, const Cpu& recorded,
                            const Cpu& target) {
  const DecodedFunction& function = state_->function_with_loop(entry, loop_index);
  return cost_loop(function.graph, function.nest, loop_index,
                   {recorded.vector_bits, state_->model_of(recorded), state_->model_of(target)});
}

estimates::LoopModel CodeAnalyzer::model(std::uint64_t entry, std::size_t loop_index, const Cpu& recorded,
                                         const Cpu& target, const estimates::LoopObservations& observed) {
  const DecodedFunction& function = state_->function_with_loop(entry, loop_index);
  return estimates::model_loop(function.graph, function.nest, loop_index, observed,
                               {recorded.vector_bits, state_->model_of(recorded), state_->model_of(target)},
                               [&](const Instruction& call) { return state_->code.callee_of(call); });
}

std::vector<ListingLine> CodeAnalyzer::listing(std::uint64_t entry, std::size_t loop_index) {
  const DecodedFunction& function = state_->function_with_loop(entry, loop_index);
  std::map<std::uint64_t, InlineStack> stacks;
  const auto stack_at = [&](std::uint64_t address) -> const InlineStack& {
    const auto [known, is_new] = stacks.try_emplace(address);
    if (is_new) known->second = state_->debug_info.stack_at(address);
    return known->second;
  };
  const SourceScope scope = scope_of_loop(function, loop_index, [&](std::size_t index) -> const InlineStack& {
    return stack_at(function.graph.instructions()[index].address);
  });
  std::vector<ListingLine> lines;
  for (const std::size_t block : function.nest.own_blocks(loop_index))
    for (const Instruction& instruction : function.graph.instructions_of(block))
      lines.push_back({instruction.address, state_->code.text_at(instruction.address),
                       scope.line_of(stack_at(instruction.address))});
  return lines;
}

std::map<std::uint64_t, std::string> CodeAnalyzer::instructions(std::uint64_t entry) {
  std::map<std::uint64_t, std::string> texts;
  if (const DecodedFunction* function = state_->decode(entry)) {
    for (const Instruction& instruction : function->graph.instructions())
      texts[instruction.address] = state_->code.text_at(instruction.address);
  }
  return texts;
}

InlineStack CodeAnalyzer::source_at(std::uint64_t address) { return state_->debug_info.stack_at(address); }

}  // namespace headroom
