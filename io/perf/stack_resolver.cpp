#include "io/perf/stack_resolver.hpp"

#include <linux/perf_event.h>

#include <tuple>
#include <utility>

#include "io/perf/byte_cursor.hpp"

namespace headroom::perf {
namespace {

constexpr std::uint32_t unknown_location = 0;
constexpr std::uint32_t kernel_location = 1;
constexpr std::uint32_t truncation_location = 2;
constexpr unsigned cache_bits = 10;
constexpr std::size_t deepest_stack = 1024;
constexpr std::size_t most_recursive_paths = 2000;

}  // namespace

StackResolver::StackResolver(const Survey& survey, CallFramesOf call_frames_of, Samples& samples)
    : survey_(survey),
      call_frames_of_(std::move(call_frames_of)),
      samples_(samples),
      has_sound_chains_(!survey.header.events.probe_states().empty()),
      mappings_(std::size_t{1} << cache_bits),
      locations_by_file_(survey.files.size()),
      call_frames_by_file_(survey.files.size()) {
  samples_.locations = {{.file = unknown_file}, {.file = kernel_file}, {.file = truncation_file}};
  index_of_path();
  for (std::uint32_t index = 0; const Location& known : samples_.locations)
    locations_by_file_[known.file][known.offset] = index++;
}

std::size_t StackResolver::PathHash::operator()(const std::vector<std::uint32_t>& path) const {
  std::uint64_t hash = 0;
  for (const std::uint32_t location : path) hash = (hash + location + 1) * hash_factor;
  return hash;
}

const Mapping* StackResolver::mapping_at(std::uint32_t pid, std::uint64_t address, std::uint64_t time) {
  auto& [cached, cached_pid] = mappings_[((address >> 16) + pid) * hash_factor >> (64 - cache_bits)];
  if (cached_pid == pid && cached.begin <= address && address < cached.end && cached.from <= time &&
      time < cached.until)
    return &cached;
  const Mapping* mapping = survey_.address_spaces.find(pid, address, time);
  if (mapping) std::tie(cached, cached_pid) = std::tie(*mapping, pid);
  return mapping;
}

std::uint32_t StackResolver::locate(std::uint32_t pid, std::uint64_t address, std::uint64_t time) {
  const Mapping* mapping = mapping_at(pid, address, time);
  if (!mapping) return unknown_location;
  const Location location{mapping->file, address - mapping->begin + mapping->file_offset};
  std::uint32_t& index = locations_by_file_[location.file][location.offset];
  if (index == unknown_location) {
    index = static_cast<std::uint32_t>(samples_.locations.size());
    samples_.locations.push_back(location);
  }
  return index;
}

std::uint32_t StackResolver::index_of_path() {
  if (const auto known = path_indices_.find(path_); known != path_indices_.end()) return known->second;
  is_in_path_.resize(samples_.locations.size());
  folded_path_.clear();
  for (const std::uint32_t location : path_) {
    if (!is_in_path_[location]) folded_path_.push_back(location);
    is_in_path_[location] = true;
  }
  for (const std::uint32_t location : path_) is_in_path_[location] = false;
  if (folded_path_.size() < path_.size() && ++recursive_paths_ > most_recursive_paths)
    path_.swap(folded_path_);

  const auto [entry, is_new] =
      path_indices_.try_emplace(path_, static_cast<std::uint32_t>(samples_.call_paths.size()));
  if (is_new) samples_.call_paths.push_back(path_);
  return entry->second;
}

std::uint32_t StackResolver::leaf(const Sample& sample, SampledState state, std::uint64_t time) {
  if (state == SampledState::user) return locate(sample.pid, sample.ip, time);
  if (state == SampledState::other_kernel) return kernel_location;
  std::uint32_t& location = stand_ins_[static_cast<std::size_t>(state)];
  if (location == unknown_location) {
    location = static_cast<std::uint32_t>(samples_.locations.size());
    samples_.locations.push_back({.file = static_cast<std::uint32_t>(samples_.files.size())});
    samples_.files.push_back({.path = std::string(stand_in_names[static_cast<std::size_t>(state)])});
  }
  return location;
}

std::uint32_t StackResolver::callers_from_chain(const Sample& sample, bool is_in_kernel, std::uint64_t time) {
  path_.clear();
  bool is_in_user_part = false;
  bool is_first = true;
  bool is_deferred = false;
  for (ByteCursor chain(sample.call_chain); !chain.rest().empty();) {
    const std::uint64_t address = chain.u64();
    if (path_.size() >= deepest_stack || (address == 0 && has_sound_chains_)) {
      if (has_sound_chains_) path_.push_back(truncation_location);
      break;
    }
    if (address >= PERF_CONTEXT_MAX) {
      is_in_user_part = address == PERF_CONTEXT_USER;
      if (address == deferred_user_context && !std::exchange(is_deferred, true)) {
        const auto rest =
            chain.rest().empty() ? std::nullopt : survey_.deferred_chains.find(chain.u64(), sample.tid);
        if (!rest) path_.push_back(truncation_location);
        chain = ByteCursor(rest.value_or(""));
        is_in_user_part = true;
      }
      continue;
    }
    if (!is_in_user_part) continue;
    // The first address is where the thread was; the others are return addresses, just past their calls.
    const bool is_pc = std::exchange(is_first, false);
    if (is_pc && !is_in_kernel) continue;
    const std::uint32_t location = locate(sample.pid, is_pc ? address : address - 1, time);
    if (location == unknown_location && !has_sound_chains_) break;
    path_.push_back(location);
  }
  return index_of_path();
}

Unwound StackResolver::step(const Location& location, FrameState& frame) {
  const MappedFile& file = survey_.files[location.file];
  if (file.path == "[vdso]") return step_by_frame_pointer(frame);
  std::optional<CallFrames*>& rules = call_frames_by_file_[location.file];
  if (!rules) rules = call_frames_of_(file);
  return *rules ? (*rules)->step(location.offset, frame) : Unwound::stuck;
}

std::uint32_t StackResolver::callers_from_dump(const Sample& sample, bool is_in_kernel, std::uint64_t time) {
  path_.clear();
  std::optional<FrameState> frame = FrameState::of_sample(
      survey_.header.events.all()[sample.event].user_register_mask, sample.user_registers, sample.user_stack);
  Unwound outcome = frame ? Unwound::to_caller : Unwound::stuck;
  for (bool is_pc = true; outcome == Unwound::to_caller && path_.size() < deepest_stack; is_pc = false) {
    const std::uint32_t location = locate(sample.pid, is_pc ? frame->pc : frame->pc - 1, time);
    if (location == unknown_location) break;
    if (!is_pc || is_in_kernel) path_.push_back(location);
    outcome = step(samples_.locations[location], *frame);
  }
  if (outcome != Unwound::at_outermost_frame) path_.push_back(truncation_location);
  return index_of_path();
}

}  // namespace headroom::perf
