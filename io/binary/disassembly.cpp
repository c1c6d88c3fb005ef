#include "io/binary/disassembly.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include <utility>

namespace headroom {
namespace {

class Disassembler {
 public:
  Disassembler(Decoder& decoder, std::string_view bytes, std::uint64_t address, bool in_full)
      : decoder_(decoder), bytes_(bytes), begin_(address), in_full_(in_full), uses_(bytes.size()) {
    // An Instruction has hundreds of bytes, so growing the list would cost a third as much as decoding it.
    constexpr std::size_t short_instruction_bytes = 3;
    found_.reserve(bytes.size() / short_instruction_bytes);
  }

  Disassembly run(std::vector<std::uint64_t> starts) && {
    // Data may follow a call that does not return, so all that jumps reach comes first.
    follow_all(std::move(starts));
    result_.looks_like_data = result_.unread.has_dead_end;
    while (!after_calls_.empty()) follow_all(std::exchange(after_calls_, {}));

    for (auto gap = uses_.begin(); (gap = std::find(gap, uses_.end(), Use::none)) != uses_.end();) {
      const auto end = std::find(gap, uses_.end(), Use::first_byte);
      read_unreached(begin_ + (gap - uses_.begin()), begin_ + (end - uses_.begin()));
      gap = end;
    }
    std::vector<std::pair<std::uint64_t, const Instruction*>> order;
    order.reserve(found_.size());
    for (const Instruction& instruction : found_) order.emplace_back(instruction.address, &instruction);
    std::ranges::sort(order);
    result_.instructions.reserve(order.size());
    for (const auto& [address, instruction] : order) result_.instructions.push_back(*instruction);
    return std::move(result_);
  }

 private:
  enum class Use : std::uint8_t { none, first_byte, later_byte };

  bool holds(std::uint64_t address) const { return address - begin_ < bytes_.size(); }
  Use use_of(std::uint64_t address) const { return holds(address) ? uses_[address - begin_] : Use::none; }

  Instruction decode(std::uint64_t address) {
    const std::string_view rest = bytes_.substr(address - begin_);
    return in_full_ ? decoder_.decode(rest, address) : decoder_.decode_flow(rest, address);
  }

  void follow_all(std::vector<std::uint64_t> open) {
    for (std::size_t next = 0; next < open.size(); ++next) follow(open[next], open);
  }

  /// Reads straight on, and adds the targets of jumps to `open`.
  void follow(std::uint64_t address, std::vector<std::uint64_t>& open) {
    while (holds(address) && use_of(address) != Use::first_byte) {
      const Instruction instruction = decode(address);
      const auto own = std::span(uses_).subspan(address - begin_);
      if ((instruction.is_unknown && instruction.flow == Flow::stop) ||
          std::ranges::count(own.first(instruction.size), Use::none) < instruction.size) {
        result_.unread.has_dead_end = true;
        return;
      }
      std::ranges::fill(own.first(instruction.size), Use::later_byte);
      own.front() = Use::first_byte;
      found_.push_back(instruction);
      address += instruction.size;
      if (holds(instruction.target)) open.push_back(instruction.target);
      has_other_entries_ |= instruction.flow == Flow::call || instruction.flow == Flow::indirect_jump;
      if (instruction.flow == Flow::call) after_calls_.push_back(address);
      if (instruction.flow != Flow::next && instruction.flow != Flow::branch) return;
    }
  }

  /// Keeps the instructions after the last fault: bytes that are no instruction, or a jump into the middle of
  /// one. x86 code that is entered at a wrong byte soon falls into step again.
  void read_unreached(std::uint64_t begin, std::uint64_t end) {
    if (bytes_.substr(begin - begin_, end - begin).find_first_not_of('\0') == std::string_view::npos) return;
    std::vector<Instruction> kept;
    int steps_back_left = 8;
    for (std::uint64_t address = begin; address < end;) {
      const Instruction instruction = decode(address);
      const std::uint64_t target = instruction.target;
      address += instruction.size;
      kept.push_back(instruction);
      if (instruction.is_unknown || address > end || use_of(target) == Use::later_byte) {
        kept.clear();
      } else if (target > kept.front().address && target < address &&
                 !std::ranges::binary_search(kept, target, {}, &Instruction::address)) {
        kept.clear();
        if (steps_back_left-- > 0) address = target;
      }
    }
    // Without a table of jumps or of handlers, nothing enters bytes that merely run on into the next code.
    const auto is_whole = [&](const Instruction& last) { return has_other_entries_ || !last.goes_on(); };
    const auto last = std::find_if_not(kept.rbegin(), kept.rend(), std::mem_fn(&Instruction::is_padding));
    if (last != kept.rend() && !is_whole(*last)) kept.clear();

    const std::uint64_t code_begin = kept.empty() ? end : kept.front().address;
    if (code_begin > begin) result_.unread.ranges.push_back({begin, code_begin});
    found_.insert(found_.end(), kept.begin(), kept.end());
  }

  Decoder& decoder_;
  std::string_view bytes_;
  std::uint64_t begin_;
  bool in_full_;
  std::vector<Use> uses_;  ///< of each byte, by the instructions that control reaches
  std::vector<std::uint64_t> after_calls_;
  bool has_other_entries_ = false;
  std::vector<Instruction> found_;
  Disassembly result_;
};

}  // namespace

Disassembly disassemble(Decoder& decoder, std::string_view bytes, std::uint64_t address,
                        std::vector<std::uint64_t> starts, bool in_full) {
  return Disassembler(decoder, bytes, address, in_full).run(std::move(starts));
}

bool leads_forward_to_a_return(Decoder& decoder, std::string_view bytes, std::uint64_t address) {
  std::set<std::uint64_t> targets;
  for (std::uint64_t at = address; at - address < bytes.size();) {
    const Instruction instruction = decoder.decode_flow(bytes.substr(at - address), at);
    if (instruction.flow == Flow::leave) return true;
    if (instruction.flow != Flow::call && instruction.target > at) targets.insert(instruction.target);
    if (instruction.goes_on()) {
      at += instruction.size;
    } else {
      const auto next = targets.upper_bound(at);
      if (next == targets.end()) break;
      at = *next;
    }
  }
  return false;
}

}  // namespace headroom
