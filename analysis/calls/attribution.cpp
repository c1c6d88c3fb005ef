#include "analysis/calls/attribution.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace headroom {
namespace {

bool is_shown(const StackFrame& frame, bool is_called_by_user_code, const HotspotOptions& options) {
  if (frame.kind == FrameKind::loop && options.loop_mode == LoopMode::function_only) return false;
  if (frame.kind != FrameKind::loop && options.loop_mode == LoopMode::loop_only) return false;
  if (frame.kind == FrameKind::inlined && !options.shows_inlined) return false;
  if (is_user_code(frame.category) || options.stack_mode == StackMode::all ||
      frame.module == truncated_stack_name)
    return true;
  return options.stack_mode == StackMode::user_plus_one && is_called_by_user_code;
}

/// Names a stack without user code by its innermost module that is not just a service, such as libgomp.
StackFrame stand_in(const Profile& profile, const CallStack& stack, const HotspotOptions& options) {
  if (options.loop_mode == LoopMode::loop_only || stack.frames.empty())
    return {.name = stack.frames.empty() ? "[unknown]" : "[Outside any loop]"};
  const auto inwards = std::views::reverse(stack.frames);
  const auto client = std::ranges::find_if(
      inwards, [&](std::uint32_t frame) { return !is_service(profile.frames[frame].category); });
  const StackFrame& frame = profile.frames[client == inwards.end() ? stack.frames.back() : *client];
  return {frame.module, frame.module.starts_with('[') ? frame.module : "[" + frame.module + "]",
          FrameKind::function, frame.category};
}

}  // namespace

AttributedStacks attribute_stacks(const Profile& profile, const HotspotOptions& options) {
  std::map<StackFrame, std::uint32_t> index_of_frame;
  std::vector<const std::uint32_t*> index_of_original;
  index_of_original.reserve(profile.frames.size());
  for (const StackFrame& frame : profile.frames) index_of_original.push_back(&index_of_frame[frame]);

  // Indices are known only when all stand-ins are, so the paths first hold their places.
  std::vector<std::vector<const std::uint32_t*>> paths;
  for (const CallStack& stack : profile.stacks) {
    std::vector<const std::uint32_t*>& path = paths.emplace_back();
    bool is_called_by_user_code = false;
    bool has_named_frame = false;
    for (const std::uint32_t index : stack.frames) {
      const StackFrame& frame = profile.frames[index];
      if (is_shown(frame, is_called_by_user_code, options)) {
        path.push_back(index_of_original[index]);
        has_named_frame = has_named_frame || frame.module != truncated_stack_name;
      }
      is_called_by_user_code = is_user_code(frame.category);
    }
    if (!has_named_frame) path.push_back(&index_of_frame[stand_in(profile, stack, options)]);
  }

  AttributedStacks attributed;
  for (auto& [frame, index] : index_of_frame) {
    index = static_cast<std::uint32_t>(attributed.frames.size());
    attributed.frames.push_back(frame);
  }
  std::map<std::vector<std::uint32_t>, CallStack> by_frames;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    std::vector<std::uint32_t> frames(paths[index].size());
    std::ranges::transform(paths[index], frames.begin(), [](const std::uint32_t* place) { return *place; });
    by_frames[std::move(frames)].add(profile.stacks[index]);
  }
  for (auto& [frames, stack] : by_frames) attributed.stacks.emplace_back(std::move(stack)).frames = frames;
  return attributed;
}

}  // namespace headroom
