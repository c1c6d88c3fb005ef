#include "analysis/estimates/data_streams.hpp"

#include <algorithm>
#include <set>

#include "analysis/statistics/robust.hpp"

namespace headroom::estimates {
namespace {

constexpr std::size_t fewest_advances = 5;

}  // namespace

std::vector<AddressRange> covered_ranges(const AddressSeries& track, double least_bytes) {
  std::vector<std::uint64_t> addresses;
  for (const auto& [sample, address] : track) addresses.push_back(address);
  std::ranges::sort(addresses);
  Reals gaps;
  for (std::size_t index = 1; index < addresses.size(); ++index) {
    if (addresses[index] > addresses[index - 1])
      gaps.push_back(static_cast<double>(addresses[index] - addresses[index - 1]));
  }
  std::ranges::sort(gaps);
  // With very few samples, any gap may be an ordinary one, short of the distance between heap and stack.
  constexpr double widest_gap_bytes = 1L << 34;
  const double usual_gap = gaps.size() < 3 ? widest_gap_bytes : 20 * gaps[(gaps.size() - 1) * 2 / 3];
  const double widest_gap = std::min(std::max({usual_gap, least_bytes, 4096.0}), widest_gap_bytes);

  std::vector<AddressRange> ranges;
  for (std::size_t first = 0, next = 1; first < addresses.size(); ++next) {
    if (next < addresses.size() && static_cast<double>(addresses[next] - addresses[next - 1]) <= widest_gap)
      continue;
    // n points drawn evenly from a range span (n - 1) / (n + 1) of it.
    const auto points = static_cast<double>(next - first);
    const auto span = static_cast<double>(addresses[next - 1] - addresses[first]);
    const double size = std::max(points > 1 ? span * (points + 1) / (points - 1) : 0, least_bytes);
    const auto margin = static_cast<std::uint64_t>(std::min((size - span) / 2, 0x1p48)) + 1;
    ranges.push_back({addresses[first] - std::min(addresses[first], margin),
                      std::min(addresses[next - 1], UINT64_MAX - margin) + margin});
    first = next;
  }
  return ranges;
}

double jump_region_bytes(const AddressSeries& track, const AddressSeries& position, double extent_bytes) {
  std::map<std::uint64_t, double> by_position;
  for (const auto& [sample, address] : track) {
    if (position.contains(sample)) by_position[position.at(sample)] = static_cast<double>(address);
  }
  constexpr std::size_t fewest_points = 8;
  if (by_position.size() < fewest_points) return absent;
  Reals jumps;
  for (auto next = std::next(by_position.begin()); next != by_position.end(); ++next)
    jumps.push_back(std::abs(next->second - std::prev(next)->second));
  // The median distance between two random points of a region is 0.29 of its size.
  const double jump = median(jumps);
  const double in_order = extent_bytes / static_cast<double>(by_position.size());
  return jump < 1.5 * in_order ? 0 : std::min(jump / 0.29, extent_bytes);
}

std::optional<std::int64_t> steady_distance(const AddressSeries& from, const AddressSeries& to) {
  std::vector<std::int64_t> distances;
  for (const auto& [sample, address] : from) {
    if (const auto other = to.find(sample); other != to.end())
      distances.push_back(static_cast<std::int64_t>(other->second - address));
  }
  if (distances.empty()) return std::nullopt;
  std::ranges::sort(distances);
  const std::int64_t middle = distances[distances.size() / 2];
  return 2 * std::ranges::equal_range(distances, middle).size() > distances.size() ? std::optional(middle)
                                                                                   : std::nullopt;
}

double steady_rate(std::span<const Advance> advances) {
  Reals rates;
  for (const Advance& advance : advances) rates.push_back(advance.strides / advance.interval_ns);
  const double middle = median(rates);
  const auto close =
      std::ranges::count_if(rates, [&](double rate) { return std::abs(rate - middle) < 0.25 * middle; });
  return rates.size() >= fewest_advances && 2 * static_cast<std::size_t>(close) > rates.size() ? middle
                                                                                               : absent;
}

double confirmed_rate(std::span<const Advance> advances, double lap) {
  const auto rate_of = [&](const Advance& advance) {
    return (advance.strides + (advance.strides < 0 ? lap : 0)) / advance.interval_ns;
  };
  Reals best;
  for (const Advance& candidate : advances) {
    const double rate = rate_of(candidate);
    Reals agreeing;
    std::size_t telling = 0;
    for (const Advance& advance : advances) {
      if (!(rate * advance.interval_ns < 0.8 * lap)) continue;
      ++telling;
      if (std::abs(rate_of(advance) - rate) < 0.2 * rate) agreeing.push_back(rate_of(advance));
    }
    if (4 * agreeing.size() >= 3 * telling && agreeing.size() > best.size()) best = std::move(agreeing);
  }
  return best.size() >= fewest_advances ? median(best) : absent;
}

namespace {

/// Accesses further apart than this, and than their stride, are to different arrays or rows.
constexpr std::int64_t widest_group_bytes = 256;
/// A dependence over more iterations than this leaves room for any vector.
constexpr std::int64_t longest_dependence = 7;

struct Member {
  const BodyStep* step = nullptr;
  std::int64_t offset = 0;  ///< from the group's first member
};

struct Group {
  std::vector<Member> members;
  std::optional<std::int64_t> stride;
  AddressSeries track;  ///< of the first member
};

/// The accesses with a common base in any one body.
std::vector<Group> group_accesses(const std::vector<Body>& covering) {
  std::vector<Group> groups;
  std::map<const Instruction*, std::pair<std::size_t, std::int64_t>> placed;
  for (const Body& body : covering) {
    std::multimap<std::size_t, const BodyStep*> by_base;
    for (const bool is_known : {true, false}) {
      for (const BodyStep& step : body) {
        if (!step.accesses_array() || placed.contains(step.original) != is_known) continue;
        const auto [first, last] = by_base.equal_range(step.evolution.base);
        const std::int64_t reach = std::max(widest_group_bytes, std::abs(step.evolution.address.step) - 1);
        const auto near = std::find_if(first, last, [&](const auto& other) {
          return std::abs(other.second->evolution.offset - step.evolution.offset) <= reach;
        });
        if (!is_known) {
          auto place =
              near == last ? std::pair(groups.size(), std::int64_t{0}) : placed.at(near->second->original);
          if (near == last)
            groups.emplace_back();
          else
            place.second += step.evolution.offset - near->second->evolution.offset;
          groups[place.first].members.push_back({&step, place.second});
          placed[step.original] = place;
        }
        by_base.emplace(step.evolution.base, &step);
      }
    }
  }
  return groups;
}

class StreamFinder {
 public:
  StreamFinder(const std::vector<Body>& covering, const PathProfile& paths,
               std::span<const ReplayedSample> replays, const Trips& trips)
      : paths_(paths), replays_(replays), trips_(trips), groups_(group_accesses(covering)) {
    std::map<ThreadKey, std::size_t> counts;
    for (const ReplayedSample& replayed : replays) ++counts[replayed.thread];
    // The first thread, unless it has hardly run the loop: then all loops tend to choose the same one.
    for (const auto& [thread, count] : counts) {
      if (!counts.contains(data_.thread) || count > 2 * counts[data_.thread]) data_.thread = thread;
    }
    for (Group& group : groups_) follow(group);
  }

  LoopData find(unsigned vector_bytes) && {
    const AddressSeries position = position_track();
    for (const Group& group : groups_) {
      data_.streams.push_back(stream_of(group, position));
      for (const Member& member : group.members) {
        data_.patterns[member.step->original] = {
            group.stride, data_.streams.back().touched_bytes >= data_.streams.back().stride_bytes,
            misaligned_share(member, vector_bytes)};
      }
    }
    for (std::size_t one = 0; one < groups_.size(); ++one) {
      for (std::size_t other = 0; other < groups_.size(); ++other) relate(one, other);
    }
    return std::move(data_);
  }

 private:
  static const SeenAccess* seen_in(const ReplayedSample& replayed, const Member& member) {
    const auto found = replayed.accesses.find(member.step->original);
    return found == replayed.accesses.end() ? nullptr : &found->second;
  }

  void follow(Group& group) const {
    const Evolution& evolution = group.members.front().step->evolution.address;
    if (evolution.change == Change::constant_step) group.stride = evolution.step;
    std::map<std::int64_t, std::size_t> strides;
    for (std::size_t index = 0; index < replays_.size(); ++index) {
      for (const Member& member : group.members) {
        const SeenAccess* seen = seen_in(replays_[index], member);
        if (!seen) continue;
        if (seen->stride) ++strides[*seen->stride];
        // A regular stream seen only in the sampled iteration is brought to the next, like the others.
        const std::int64_t shift = (seen->stride ? 0 : group.stride.value_or(0)) - member.offset;
        if (replays_[index].thread == data_.thread && !replays_[index].is_close_pair)
          group.track[index] = seen->address + static_cast<std::uint64_t>(shift);
        break;
      }
    }
    if (group.stride || strides.empty()) return;
    const auto commonest =
        std::ranges::max_element(strides, {}, [](const auto& entry) { return entry.second; });
    const bool is_steady = evolution.is_regular() || 2 * commonest->second > replays_.size();
    if (is_steady && commonest->first != 0 && commonest->first != INT64_MIN) group.stride = commonest->first;
  }

  DataStream stream_of(const Group& group, const AddressSeries& position) const {
    DataStream stream{.is_indirect =
                          !group.stride && !group.members.front().step->evolution.address.is_regular()};
    std::map<std::int64_t, unsigned> bytes_at;
    std::set<std::int64_t> lines;
    for (const auto& [step, offset] : group.members) {
      const std::int64_t size = std::abs(group.stride.value_or(0));
      const std::int64_t place = size == 0 ? offset : (offset % size + size) % size;
      bytes_at[place] = std::max(bytes_at[place], step->instruction.memory->bytes);
      lines.insert(offset / static_cast<std::int64_t>(line_bytes));
      stream.is_written |= step->stores();
      stream.frequency = std::max(stream.frequency, paths_.frequency.at(step->original));
    }
    for (const auto& [place, bytes] : bytes_at) stream.touched_bytes += bytes;
    stream.touched_lines = static_cast<double>(lines.size());
    if (group.stride) stream.stride_bytes = std::abs(static_cast<double>(*group.stride));
    const double instance_bytes = trips_.varies ? absent : trips_.count * stream.stride_bytes;
    stream.ranges = merged(covered_ranges(group.track, std::fmax(instance_bytes, stream.touched_bytes)));
    if (group.stride) {
      const double confirmed =
          confirmed_rate(advances(group, true), stream.extent_bytes() / stream.stride_bytes);
      stream.is_advance_confirmed = !is_absent(confirmed);
      stream.advance_ns = 1 / (stream.is_advance_confirmed ? confirmed : steady_rate(advances(group, false)));
    }
    if (stream.is_indirect)
      stream.jump_bytes = jump_region_bytes(group.track, position, stream.extent_bytes());
    return stream;
  }

  /// The regular stream that takes the most iterations to start over.
  AddressSeries position_track() const {
    const auto merit = [](const Group& group) {
      return group.stride
                 ? size_of(covered_ranges(group.track, 1)) / std::abs(static_cast<double>(*group.stride))
                 : -1;
    };
    const auto best = std::ranges::max_element(groups_, {}, merit);
    return best != groups_.end() && best->stride ? best->track : AddressSeries();
  }

  std::vector<Advance> advances(const Group& group, bool of_close_pairs) const {
    std::vector<Advance> advances;
    for (const ReplayedSample& replayed : replays_) {
      const SeenAccess* seen = seen_in(replayed, group.members.front());
      if (!seen || !seen->stride || !seen->previous_address || replayed.is_close_pair != of_close_pairs)
        continue;
      const auto bytes = static_cast<std::int64_t>(seen->address - *seen->previous_address);
      advances.push_back(
          {static_cast<double>(bytes) / static_cast<double>(*group.stride), replayed.interval_ns});
    }
    return advances;
  }

  double misaligned_share(const Member& member, unsigned vector_bytes) const {
    double known = 1;
    double misaligned = 0.5;
    for (const ReplayedSample& replayed : replays_) {
      const SeenAccess* seen = seen_in(replayed, member);
      const bool counts_back = !replayed.begun && replayed.remaining && !trips_.varies && trips_.count < 64;
      if (!seen || !seen->stride || (!replayed.begun && !counts_back)) continue;
      const std::int64_t begun =
          replayed.begun ? *replayed.begun : std::llround(trips_.count) - *replayed.remaining;
      ++known;
      misaligned +=
          (seen->address - static_cast<std::uint64_t>(begun) * static_cast<std::uint64_t>(*seen->stride)) %
              vector_bytes !=
          0;
    }
    return misaligned / known;
  }

  /// Finds whether `one` goes where `other` has been.
  void relate(std::size_t one, std::size_t other) {
    const Group& follower = groups_[one];
    const Group& leader = groups_[other];
    if (!follower.stride || follower.stride != leader.stride) return;
    const auto distance =
        one == other ? std::optional<std::int64_t>(0) : steady_distance(follower.track, leader.track);
    if (!distance) return;
    DataStream& stream = data_.streams[one];
    const double iterations = static_cast<double>(*distance) / static_cast<double>(*follower.stride);
    if (2 * std::abs(static_cast<double>(*distance)) > stream.extent_bytes() && one != other) return;
    add_dependences(leader, follower, *distance);
    if (iterations < 0 || (iterations == 0 && other >= one) || iterations >= stream.follows_by) return;
    stream.follows_by = iterations;
    data_.streams[other].is_written |= stream.is_written;
  }

  /// `distance` is from the first member of `reading` to that of `writing`.
  void add_dependences(const Group& writing, const Group& reading, std::int64_t distance) {
    for (const auto& [store, store_offset] : writing.members) {
      for (const auto& [load, load_offset] : reading.members) {
        const std::int64_t ahead = distance + store_offset - load_offset;
        const std::int64_t iterations = ahead / *writing.stride;
        if (store->stores() && load->loads() && ahead % *writing.stride == 0 && iterations > 0 &&
            iterations <= longest_dependence)
          data_.dependences.push_back({store->original, load->original, static_cast<unsigned>(iterations)});
      }
    }
  }

  const PathProfile& paths_;
  std::span<const ReplayedSample> replays_;
  const Trips& trips_;
  std::vector<Group> groups_;
  LoopData data_;
};

}  // namespace

double DataStream::extent_bytes() const { return ranges.empty() ? absent : size_of(ranges); }

std::vector<AddressRange> merged(std::vector<AddressRange> ranges) {
  std::ranges::sort(ranges, {}, &AddressRange::begin);
  std::vector<AddressRange> result;
  for (const AddressRange& range : ranges) {
    if (result.empty() || range.begin > result.back().end) result.push_back(range);
    result.back().end = std::max(result.back().end, range.end);
  }
  return result;
}

double size_of(std::span<const AddressRange> ranges) {
  double bytes = 0;
  for (const AddressRange& range : ranges) bytes += static_cast<double>(range.end - range.begin);
  return bytes;
}

LoopData find_streams(const std::vector<Body>& covering, const PathProfile& paths,
                      std::span<const ReplayedSample> replays, const Trips& trips, unsigned vector_bytes) {
  return StreamFinder(covering, paths, replays, trips).find(vector_bytes);
}

}  // namespace headroom::estimates
