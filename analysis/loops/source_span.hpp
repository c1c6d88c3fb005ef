#pragma once

#include <vector>

#include "analysis/code/loop.hpp"
#include "analysis/code/source_place.hpp"

namespace headroom {

/// The source of a piece of code: one function, or one inlined copy of it.
struct SourceScope {
  SourceSpan span;
  std::vector<SourceSpan> inlined_at;  ///< innermost first
  std::uint64_t scope = 0;

  /// The line within this scope from which an instruction comes, be it through calls; 0 if there is none.
  unsigned line_of(const InlineStack& stack) const;
};

/// The innermost scope that holds all of a loop's control branches and most of its instructions. Code inlined
/// into that scope counts as the line of its call.
SourceScope locate_loop(const std::vector<const InlineStack*>& instructions,
                        const std::vector<const InlineStack*>& control_branches);

/// `declaration` is where the function is defined.
SourceSpan locate_function(const std::vector<InlineStack>& instructions, const SourcePlace& declaration);

}  // namespace headroom
