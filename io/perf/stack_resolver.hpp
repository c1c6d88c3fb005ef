#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/model/sampled_state.hpp"
#include "analysis/model/samples.hpp"
#include "io/perf/call_frames.hpp"
#include "io/perf/integer_map.hpp"
#include "io/perf/survey.hpp"

namespace headroom::perf {

/// The unwinding rules of a mapped file, or nullptr if its binary is not at hand.
using CallFramesOf = std::function<CallFrames*(const MappedFile&)>;

/// Turns the addresses of samples into indices in Samples::locations and Samples::call_paths, which it fills.
/// `time` is as in Survey::address_spaces.
class StackResolver {
 public:
  StackResolver(const Survey& survey, CallFramesOf call_frames_of, Samples& samples);

  const Mapping* mapping_at(std::uint32_t pid, std::uint64_t address, std::uint64_t time);
  /// Outside user mode that is a stand-in, and the callers start with the address that entered the kernel.
  std::uint32_t leaf(const Sample& sample, SampledState state, std::uint64_t time);
  /// A frame-pointer chain turns to junk in code built without them, so it ends at the first unmapped
  /// address. The probe's chains are sound, and end in the address 0 if they are truncated.
  std::uint32_t callers_from_chain(const Sample& sample, bool is_in_kernel, std::uint64_t time);
  std::uint32_t callers_from_dump(const Sample& sample, bool is_in_kernel, std::uint64_t time);

 private:
  struct CachedMapping {
    Mapping mapping;
    std::uint32_t pid = 0;
  };
  struct PathHash {
    std::size_t operator()(const std::vector<std::uint32_t>& path) const;
  };

  std::uint32_t locate(std::uint32_t pid, std::uint64_t address, std::uint64_t time);
  Unwound step(const Location& location, FrameState& frame);
  /// Of `path_`. Recursion through several call sites makes nearly every stack a new one, so after some
  /// thousands of them, a call site that recurs is kept only where it is innermost. No total changes by that.
  std::uint32_t index_of_path();

  const Survey& survey_;
  CallFramesOf call_frames_of_;
  Samples& samples_;
  bool has_sound_chains_;
  std::array<std::uint32_t, stand_in_names.size()> stand_ins_{};  ///< locations by state; 0 until needed
  std::vector<CachedMapping> mappings_;
  std::vector<IntegerMap<std::uint32_t>> locations_by_file_;
  std::vector<std::optional<CallFrames*>> call_frames_by_file_;
  std::unordered_map<std::vector<std::uint32_t>, std::uint32_t, PathHash> path_indices_;
  std::vector<std::uint32_t> path_;
  std::vector<std::uint32_t> folded_path_;
  std::vector<bool> is_in_path_;
  std::size_t recursive_paths_ = 0;
};

}  // namespace headroom::perf
