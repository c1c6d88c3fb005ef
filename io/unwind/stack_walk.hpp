#pragma once

#include <span>
#include <utility>

#include "io/unwind/epilogue.hpp"

namespace headroom::unwind {

enum class RuleSource : std::uint8_t { table, epilogue };

/// Follows a stack to its outermost frame. A `Space` has:
///
///     Memory code, stack;
///     bool is_code(std::uint64_t address);
///     bool find_rules(RuleSource, const Frame&, Rules&);
///     bool is_outermost(const Frame&);  // though no table says so
///     bool is_hidden(std::uint64_t address);  // from the callers
///
/// It is 10 kB large, so the caller chooses its place.
class StackWalk {
 public:
  /// Where the walk starts; it changes this.
  Frame frame;

  /// The frame's pc, then return addresses, then 0 unless the outermost frame was reached. An instruction
  /// that a signal interrupted is listed as if it returned to its second byte. Valid until the next walk.
  template <class Space>
  std::span<std::uint64_t> walk(Space& space) {
    chain_[0] = frame.pc;
    length_ = 1;
    Unwound outcome = Unwound::stuck;
    for (frames_ = 1; frames_ < most_frames && length_ < chain_.size() - 1; ++frames_) {
      outcome = step_out(space);
      if (outcome != Unwound::to_caller) break;
      frame = caller_;
      if (space.is_hidden(frame.instruction())) continue;
      if (length_ <= stack_pointers_.size()) stack_pointers_[length_ - 1] = frame.stack_pointer();
      append(frame.instruction() + 1);
    }
    if (outcome != Unwound::at_outermost_frame) chain_[length_++] = 0;
    return {chain_.data(), length_};
  }

  /// Of the latest walk.
  std::size_t frames() const { return frames_; }
  /// Those that the first few callers of the latest walk have after the return.
  std::span<const std::uint64_t> stack_pointers() const { return stack_pointers_; }

 private:
  static constexpr std::size_t most_frames = 50'000;
  static constexpr std::size_t unfolded_frames = 200;

  /// Far out, a recursion is cut back to its first round. So both ends are kept, and each call listed was
  /// made.
  void append(std::uint64_t address) {
    for (std::size_t index = length_; index-- > unfolded_frames;) {
      if (chain_[index] != address) continue;
      length_ = index;
      break;
    }
    chain_[length_++] = address;
  }

  template <class Space>
  Unwound step_out(Space& space) {
    const bool has_table = space.find_rules(RuleSource::table, frame, rules_);
    if (frame.machine == Machine::aarch64 && (!has_table || rules_.is_signal_frame) &&
        leaves_aarch64_signal_frame(space))
      return Unwound::to_caller;
    const auto try_rules = [&] {
      const Unwound outcome = step(rules_, space.code, space.stack, frame, caller_);
      if (outcome != Unwound::to_caller) return outcome;
      if (space.is_outermost(caller_)) return Unwound::at_outermost_frame;
      return space.is_code(caller_.instruction()) || space.is_code(caller_.pc) ? outcome : Unwound::stuck;
    };
    // Hand-written code may have a table that leaves out what it does to the stack.
    if (has_table) {
      if (const Unwound outcome = try_rules(); outcome != Unwound::stuck) return outcome;
    }
    const auto leads_to_a_call = [&] {
      constexpr std::uint64_t largest_frame_bytes = 1 << 30;
      return frame.registers[rules_.cfa_register] - frame.stack_pointer() < largest_frame_bytes &&
             try_rules() == Unwound::to_caller && follows_call(space.code, frame.machine, caller_.pc) &&
             (frame.is_interrupted || caller_.stack_pointer() > frame.stack_pointer());
    };
    if (space.find_rules(RuleSource::epilogue, frame, rules_) && leads_to_a_call()) return Unwound::to_caller;
    rules_ = rules_of_frame_pointer(frame.machine);
    return leads_to_a_call() ? Unwound::to_caller : Unwound::stuck;
  }

  /// The kernel's trampoline has no table, or one that gives too few registers.
  template <class Space>
  bool leaves_aarch64_signal_frame(Space& space) {
    constexpr std::uint64_t calls_sigreturn = 0xd4000001'd2801168;  // mov x8, #139; svc #0
    constexpr std::uint64_t registers_offset = 312;                 // in struct rt_sigframe
    if (read_at(space.code, frame.pc) != calls_sigreturn) return false;
    const std::uint64_t saved = frame.stack_pointer() + registers_offset;
    caller_ = frame;
    caller_.is_interrupted = true;
    return space.stack.read(saved, caller_.registers.data(), sizeof caller_.registers) &&
           space.stack.read(saved + sizeof caller_.registers, &caller_.pc, sizeof caller_.pc);
  }

  Frame caller_;
  Rules rules_;
  std::size_t frames_ = 0;
  std::size_t length_ = 0;
  std::array<std::uint64_t, 16> stack_pointers_;
  std::array<std::uint64_t, 1000> chain_;
};

}  // namespace headroom::unwind
