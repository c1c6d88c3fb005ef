#include "io/binary/function_finder.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace headroom {
namespace {

constexpr std::uint64_t window_bytes = 512 << 10;
/// Jumps and calls from this far outside a window count too.
constexpr std::uint64_t window_margin_bytes = 64 << 10;
constexpr std::uint64_t function_alignment = 16;
constexpr std::uint64_t most_handler_bytes = 1024;

/// Reads a stretch of code from end to end, and decides at which of its instructions functions begin.
class EntrySearch {
 public:
  EntrySearch(Decoder& decoder, std::string_view bytes, std::uint64_t address,
              const FunctionFinder::NeverReturns& never_returns)
      : begin_(address), marks_(bytes.size()) {
    sweep(decoder, bytes, never_returns);
    std::erase_if(candidates_, [&](const Candidate& candidate) {
      return candidate.follows_call && !marks_of(candidate.address).is_called;
    });
    for (const Candidate& candidate : candidates_) {
      Marks& marks = marks_of(candidate.address);
      marks.is_candidate = true;
      const bool is_set_apart = candidate.traps_before > 1 && is_aligned(candidate.address);
      if (marks.is_called || (is_set_apart && !marks.is_branched_to)) certain_.push_back(candidate.address);
    }
  }

  std::vector<std::uint64_t> entries() && {
    // A plain jump to an aligned candidate that no other jump passes is a tail call.
    const auto may_be_tail_call = [&](const Jump& jump) {
      return !jump.is_conditional && marks_of(jump.to).is_candidate && is_aligned(jump.to);
    };
    mark_passed([&](const Jump& jump) { return !may_be_tail_call(jump); });
    mark_passed([&](const Jump& jump) { return marks_of(jump.to).is_passed; });

    std::vector<std::uint64_t> entries;
    for (const Candidate& candidate : candidates_) {
      // The cases of a switch are entered by no jump that we see.
      const bool may_be_case = !entries.empty() && candidate.last_indirect_jump >= entries.back() &&
                               (candidate.follows_indirect_jump || !is_aligned(candidate.address));
      if (std::ranges::binary_search(certain_, candidate.address) ||
          (!marks_of(candidate.address).is_passed && !may_be_case))
        entries.push_back(candidate.address);
    }
    return entries;
  }

 private:
  struct Marks {
    bool is_instruction : 1;
    bool is_called : 1;
    bool is_branched_to : 1;
    bool is_candidate : 1;
    bool is_passed : 1;  ///< a candidate that a jump within a function passes, or goes forward to
  };

  /// The first instruction, other than padding, after one from which control may not go on.
  struct Candidate {
    std::uint64_t address = 0;
    std::uint64_t last_indirect_jump = 0;
    unsigned traps_before = 0;  ///< linkers fill the room between functions with them
    bool follows_call = false;
    bool follows_indirect_jump = false;
  };

  struct Jump {
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    bool is_conditional = false;
  };

  static bool is_aligned(std::uint64_t address) { return address % function_alignment == 0; }
  bool holds(std::uint64_t address) const { return address - begin_ < marks_.size(); }
  Marks& marks_of(std::uint64_t address) { return marks_[address - begin_]; }

  void sweep(Decoder& decoder, std::string_view bytes, const FunctionFinder::NeverReturns& never_returns) {
    std::optional<Candidate> next = Candidate{};
    std::uint64_t last_indirect_jump = 0;
    std::set<std::uint64_t> targets_ahead;  // after data, they bring the sweep into step again
    for (std::uint64_t address = begin_; holds(address);) {
      const Instruction instruction = decoder.decode_flow(bytes.substr(address - begin_), address);
      const std::uint64_t after = address + instruction.size;
      targets_ahead.erase(targets_ahead.begin(), targets_ahead.upper_bound(address));
      if (!targets_ahead.empty() && *targets_ahead.begin() < after) {
        address = *targets_ahead.begin();
        continue;
      }
      // Zeros between x86 functions need not be whole instructions.
      if (next && !next->follows_call && instruction.size != 4 && bytes[address - begin_] == 0) {
        ++address;
        continue;
      }
      marks_of(address).is_instruction = true;
      const Flow flow = instruction.flow;
      if (instruction.is_padding && flow == Flow::stop) {
        if (!next) next = Candidate{.last_indirect_jump = last_indirect_jump};
        next->follows_call = false;
        ++next->traps_before;
      } else if (!instruction.is_padding) {
        if (next) {
          next->address = address;
          candidates_.push_back(*std::exchange(next, std::nullopt));
        }
        if (flow == Flow::indirect_jump) {
          // The handlers of a computed goto are joined only by the indirect jumps in which they end.
          if (holds(last_indirect_jump) && address - last_indirect_jump <= most_handler_bytes)
            jumps_.push_back({address, last_indirect_jump, true});
          last_indirect_jump = address;
        }
        if (flow == Flow::call || !instruction.goes_on())
          next = {.last_indirect_jump = last_indirect_jump,
                  .follows_call = flow == Flow::call && !never_returns(instruction.target),
                  .follows_indirect_jump = flow == Flow::indirect_jump};
        if (holds(instruction.target)) add_transfer(instruction);
        if (flow != Flow::branch && instruction.target > after && holds(instruction.target))
          targets_ahead.insert(instruction.target);
      }
      address = after;
    }
  }

  void add_transfer(const Instruction& instruction) {
    Marks& target = marks_of(instruction.target);
    if (instruction.flow != Flow::call)
      jumps_.push_back({instruction.address, instruction.target, instruction.flow == Flow::branch});
    else if (instruction.target != instruction.address + instruction.size)
      target.is_called = true;
    if (instruction.flow == Flow::branch) target.is_branched_to = true;
  }

  /// By the jumps that `counts` accepts. One that passes a certain entry leaves its function.
  void mark_passed(const auto& counts) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> spans;
    for (const Jump& jump : jumps_) {
      const auto [low, high] = std::minmax(jump.from, jump.to);
      const auto entry = std::ranges::upper_bound(certain_, low);
      if (marks_of(jump.to).is_instruction && counts(jump) && (entry == certain_.end() || *entry > high))
        spans.emplace_back(low, high);
    }
    std::ranges::sort(spans);
    std::uint64_t reach = 0;
    auto span = spans.begin();
    for (const Candidate& candidate : candidates_) {
      for (; span != spans.end() && span->first < candidate.address; ++span)
        reach = std::max(reach, span->second);
      if (reach >= candidate.address) marks_of(candidate.address).is_passed = true;
    }
  }

  std::uint64_t begin_;
  std::vector<Marks> marks_;  ///< of each byte
  std::vector<Candidate> candidates_;
  std::vector<Jump> jumps_;
  std::vector<std::uint64_t> certain_;
};

}  // namespace

FunctionFinder::FunctionFinder(const ElfImage& image, std::vector<AddressRange> gaps,
                               NeverReturns never_returns)
    : image_(image),
      decoder_(image.is_little_endian() ? Decoder::of(image.architecture()) : nullptr),
      gaps_(decoder_ ? std::move(gaps) : std::vector<AddressRange>()),
      never_returns_(std::move(never_returns)) {}

const std::vector<std::uint64_t>& FunctionFinder::entries_in(const AddressRange& gap,
                                                             std::uint64_t window_begin) {
  const auto [known, is_new] = entries_of_window_.try_emplace(window_begin);
  std::vector<std::uint64_t>& entries = known->second;
  if (!is_new) return entries;
  const std::uint64_t begin = window_begin == gap.begin ? gap.begin : window_begin - window_margin_bytes;
  const std::uint64_t size =
      std::min(gap.end - begin, window_begin - begin + window_bytes + window_margin_bytes);
  const std::string_view bytes = image_.bytes_at(gap.begin).substr(begin - gap.begin, size);
  entries = EntrySearch(*decoder_, bytes, begin, never_returns_).entries();
  std::erase_if(entries, [&](std::uint64_t entry) { return entry - window_begin >= window_bytes; });
  return entries;
}

std::optional<AddressRange> FunctionFinder::function_at(std::uint64_t address) {
  const auto gap = std::ranges::upper_bound(gaps_, address, {}, &AddressRange::end);
  if (gap == gaps_.end() || address < gap->begin) return std::nullopt;
  const std::uint64_t own_window = address - (address - gap->begin) % window_bytes;
  AddressRange function{.end = gap->end};
  for (std::uint64_t window = own_window;; window -= window_bytes) {
    const std::vector<std::uint64_t>& entries = entries_in(*gap, window);
    if (const auto later = std::ranges::upper_bound(entries, address); later != entries.begin()) {
      function.begin = later[-1];
      break;
    }
    if (window == gap->begin) return std::nullopt;
  }
  for (std::uint64_t window = own_window; window < function.end; window += window_bytes) {
    const std::vector<std::uint64_t>& entries = entries_in(*gap, window);
    if (const auto later = std::ranges::upper_bound(entries, address); later != entries.end())
      function.end = *later;
  }
  return function;
}

std::vector<AddressRange> FunctionFinder::all(const std::function<void(double)>& report_progress) {
  double bytes = 0;
  for (const AddressRange& gap : gaps_) bytes += static_cast<double>(gap.size());
  double bytes_done = 0;
  std::vector<AddressRange> functions;
  for (const AddressRange& gap : gaps_) {
    for (std::uint64_t window = gap.begin; window < gap.end; window += window_bytes) {
      for (const std::uint64_t entry : entries_in(gap, window)) {
        if (!functions.empty()) functions.back().end = std::min(functions.back().end, entry);
        functions.push_back({entry, gap.end});
      }
      bytes_done += static_cast<double>(std::min(window_bytes, gap.end - window));
      if (report_progress) report_progress(bytes_done / bytes);
    }
  }
  return functions;
}

}  // namespace headroom
