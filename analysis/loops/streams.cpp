#include "analysis/loops/streams.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace headroom {
namespace {

/// Accesses further apart than this, and than the step, are to different arrays or rows.
constexpr std::uint64_t widest_gap_bytes = 512;

struct Touch {
  std::int64_t offset = 0;
  std::uint64_t bytes = 0;

  std::uint64_t distance_from(const Touch& lower) const {
    return static_cast<std::uint64_t>(offset) - static_cast<std::uint64_t>(lower.offset);
  }
};

struct AccessGroup {
  Evolution address;
  std::vector<Touch> touches;

  std::uint64_t step_bytes() const {
    const auto step = static_cast<std::uint64_t>(address.step);
    return address.step < 0 ? -step : step;
  }
};

bool touches_every_byte(std::span<const Touch> touches, std::uint64_t step_bytes) {
  std::uint64_t total_bytes = 0;
  for (const Touch& touch : touches) total_bytes += touch.bytes;
  if (total_bytes < step_bytes) return false;
  std::vector<bool> is_touched(step_bytes);
  for (const Touch& touch : touches)
    for (std::uint64_t byte = 0; byte < touch.bytes; ++byte)
      is_touched[(touch.distance_from(touches.front()) + byte) % step_bytes] = true;
  return std::ranges::count(is_touched, false) == 0;
}

void count_constant_steps(AccessGroup& group, StreamCounts& counts) {
  std::ranges::sort(group.touches, {}, &Touch::offset);
  const std::uint64_t widest_gap = std::max(widest_gap_bytes, group.step_bytes());
  const auto are_apart = [&](const Touch& lower, const Touch& next) {
    return next.distance_from(lower) > widest_gap;
  };
  for (auto first = group.touches.begin(); first != group.touches.end();) {
    auto end = std::adjacent_find(first, group.touches.end(), are_apart);
    if (end != group.touches.end()) ++end;
    ++(touches_every_byte({first, end}, group.step_bytes()) ? counts.unit : counts.constant);
    first = end;
  }
}

}  // namespace

StreamCounts count_streams(const Path& path, const std::vector<StepEvolution>& evolutions,
                           unsigned vector_bits) {
  std::map<std::size_t, AccessGroup> groups;
  for (std::size_t step = 0; step < path.size(); ++step) {
    const Instruction& instruction = *path[step].instruction;
    if (!instruction.memory) continue;
    AccessGroup& group = groups[evolutions[step].base];
    group.address = evolutions[step].address;
    const unsigned scale = instruction.is_scalable ? vector_bits / 128 : 1;
    group.touches.push_back({evolutions[step].offset, std::uint64_t{instruction.memory->bytes} * scale});
  }
  StreamCounts counts{0, 0, 0, 0, 0};
  for (auto& [base, group] : groups) {
    const Change change = group.address.change;
    if (change == Change::constant_step)
      count_constant_steps(group, counts);
    else if (change == Change::none)
      ++counts.invariant;
    else
      ++(change == Change::irregular ? counts.indirect : counts.unknown);
  }
  return counts;
}

double array_access_pct(const StreamCounts& streams) {
  const double total =
      streams.invariant + streams.unit + streams.constant + streams.unknown + streams.indirect;
  if (!(total > 0)) return absent;
  return (100 * (streams.invariant + streams.unit) + 75 * streams.constant + 50 * streams.unknown) / total;
}

}  // namespace headroom
