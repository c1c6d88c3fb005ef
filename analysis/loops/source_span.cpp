#include "analysis/loops/source_span.hpp"

#include <algorithm>
#include <map>

namespace headroom {
namespace {

using Stacks = std::vector<const InlineStack*>;

/// The stacks that go through the scope most of them have at `depth`.
Stacks commonest_scope(const Stacks& stacks, std::size_t depth) {
  std::map<std::uint64_t, Stacks> by_scope;
  for (const InlineStack* stack : stacks)
    if (stack->size() > depth) by_scope[(*stack)[depth].scope].push_back(stack);
  Stacks commonest;
  for (auto& [scope, members] : by_scope)
    if (members.size() > commonest.size()) commonest = std::move(members);
  return commonest;
}

std::string_view commonest_file(const Stacks& stacks, std::size_t depth) {
  std::map<std::string_view, std::size_t> counts;
  for (const InlineStack* stack : stacks)
    if (stack->size() > depth && (*stack)[depth].line != 0) ++counts[(*stack)[depth].file];
  if (counts.empty()) return {};
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

std::vector<unsigned> sorted_lines(const Stacks& stacks, const SourceScope& scope) {
  std::vector<unsigned> lines;
  for (const InlineStack* stack : stacks)
    if (const unsigned line = scope.line_of(*stack)) lines.push_back(line);
  std::ranges::sort(lines);
  return lines;
}

}  // namespace

unsigned SourceScope::line_of(const InlineStack& stack) const {
  const std::size_t depth = inlined_at.size();
  return stack.size() > depth && stack[depth].scope == scope && stack[depth].file == span.file
             ? stack[depth].line
             : 0;
}

SourceScope locate_loop(const Stacks& instructions, const Stacks& control_branches) {
  std::size_t depth = 0;
  Stacks members = commonest_scope(instructions, 0);
  if (members.empty()) return {};
  for (Stacks inner; !(inner = commonest_scope(members, depth + 1)).empty(); ++depth) {
    const auto is_inside = [&](const InlineStack* branch) {
      return branch->size() > depth + 1 && (*branch)[depth + 1].scope == (*inner.front())[depth + 1].scope;
    };
    if (2 * inner.size() <= instructions.size() || !std::ranges::all_of(control_branches, is_inside)) break;
    members = inner;
  }

  const InlineStack& example = *members.front();
  SourceScope found{{std::string(example[depth].function), std::string(commonest_file(members, depth))}};
  found.scope = example[depth].scope;
  for (std::size_t caller = depth; caller-- > 0;) {
    const SourcePlace& call = example[caller];
    found.inlined_at.push_back({std::string(call.function), std::string(call.file), call.line, call.line});
  }
  const std::vector<unsigned> lines = sorted_lines(members, found);
  if (lines.empty()) return {};
  found.span.first_line = lines.front();
  found.span.last_line = lines.back();
  // Compilers give a few instructions the line of a declaration above the loop. Where the test comes before
  // nearly all of the body, it is the loop's first line.
  const std::vector<unsigned> tests = sorted_lines(control_branches, found);
  if (!tests.empty() && tests.front() <= lines[lines.size() / 4]) found.span.first_line = tests.front();
  return found;
}

SourceSpan locate_function(const std::vector<InlineStack>& instructions, const SourcePlace& declaration) {
  SourceSpan span{std::string(declaration.function), std::string(declaration.file), declaration.line,
                  declaration.line};
  for (const InlineStack& stack : instructions)
    if (!stack.empty() && stack.front().file == span.file)
      span.last_line = std::max(span.last_line, stack.front().line);
  return span;
}

}  // namespace headroom
