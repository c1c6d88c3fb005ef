#pragma once

#include <vector>

#include "analysis/model/options.hpp"
#include "analysis/model/profile.hpp"

namespace headroom {

/// Distinct stacks of distinct frames, with only the frames that the attribution modes show.
struct AttributedStacks {
  std::vector<StackFrame> frames;  ///< sorted
  std::vector<CallStack> stacks;   ///< sorted by their frames; none is empty
};

/// A frame that is hidden gives its time to the nearest caller that is shown. A stack of which nothing is
/// left keeps its time under "[Outside any loop]", or under the name of its module in brackets.
AttributedStacks attribute_stacks(const Profile& profile, const HotspotOptions& options);

}  // namespace headroom
