#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/model/loop.hpp"
#include "analysis/model/sampled_run.hpp"

namespace headroom {

/// What static analysis says about a function that one run sampled. Loops are named by their index.
struct InspectedFunction {
  FunctionCode code;  ///< for a cold part, that of the function that owns it
  std::map<std::size_t, LoopCost> costs;
  std::map<std::size_t, std::vector<ListingLine>> listings;

  void serialize(auto& archive) { archive(code, costs, listings); }
};

/// By the keys of SampledRun::functions.
using InspectedCode = std::map<CodeAddress, InspectedFunction>;

/// Finds the loop whose own instructions hold an address.
class LoopLocator {
 public:
  explicit LoopLocator(const FunctionCode& code) {
    for (std::size_t index = 0; index < code.loops.size(); ++index) {
      for (const AddressRange& range : code.loops[index].own_ranges)
        by_end_[range.end] = {range.begin, index};
    }
  }

  std::optional<std::size_t> loop_at(std::uint64_t address) const {
    const auto found = by_end_.upper_bound(address);
    if (found == by_end_.end() || address < found->second.begin) return std::nullopt;
    return found->second.loop;
  }

 private:
  struct Range {
    std::uint64_t begin = 0;
    std::size_t loop = 0;
  };
  std::map<std::uint64_t, Range> by_end_;
};

}  // namespace headroom
