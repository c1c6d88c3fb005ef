#pragma once

#include <utility>

#include "io/unwind/memory_cursor.hpp"

namespace headroom::unwind {

/// Evaluates the DWARF expressions of frames: those of PLT stubs, signal frames, realigned stacks and stacks
/// that hold SVE vectors.
template <class Table, class Stack>
class Expression {
 public:
  /// `address` is that of its length.
  Expression(Table& table, std::uint64_t address, Stack& stack, const Frame& frame)
      : cursor_(table, address), stack_(stack), frame_(frame) {}

  /// A register's expression starts with the CFA on its stack.
  std::optional<std::uint64_t> evaluate(std::uint64_t cfa) && {
    constexpr int most_steps = 100;
    const std::uint64_t bytes = cursor_.uleb();
    const std::uint64_t end = cursor_.address() + bytes;
    push(cfa);
    for (int step = 0; cursor_.address() < end && is_sound_; ++step) {
      execute(cursor_.byte());
      is_sound_ = is_sound_ && step < most_steps;
    }
    const std::uint64_t result = pop();
    return is_sound_ && !cursor_.has_failed() ? std::optional(result) : std::nullopt;
  }

 private:
  // clang-format off
  enum Operation : std::uint8_t {
    deref = 0x06, const1u = 0x08, const1s, const2u, const2s, const4u, const4s, const8u, const8s, constu, consts,
    dup, drop, over, pick, swap, bit_and = 0x1a, minus = 0x1c, mul = 0x1e, neg, bit_not, bit_or, plus, plus_uconst,
    shl, shr, shra, bit_xor, bra, eq, ge, gt, le, lt, ne, skip, lit0, breg0 = 0x70, bregx = 0x92, nop = 0x96
  };
  // clang-format on

  void push(std::optional<std::uint64_t> value) {
    is_sound_ = is_sound_ && value && depth_ < values_.size();
    if (is_sound_) values_[depth_++] = *value;
  }
  std::uint64_t peek(std::size_t below_top) {
    is_sound_ = is_sound_ && below_top < depth_;
    return is_sound_ ? values_[depth_ - 1 - below_top] : 0;
  }
  std::uint64_t pop() {
    const std::uint64_t value = peek(0);
    if (is_sound_) --depth_;
    return value;
  }
  void jump(bool is_taken) {
    const std::uint64_t distance = cursor_.template fixed<std::int16_t>();
    if (is_taken) cursor_.move_to(cursor_.address() + distance);
  }

  void push_register_plus(std::uint64_t number) {
    constexpr std::uint64_t x86_pc = 16, vector_granules = 46;
    const std::uint64_t addend = cursor_.sleb();
    if (frame_.machine == Machine::x86_64 && number == x86_pc) return push(frame_.pc + addend);
    if (number == vector_granules && frame_.vector_granules != 0)
      return push(frame_.vector_granules + addend);
    push(number < register_count ? std::optional(frame_.registers[number] + addend) : std::nullopt);
  }

  void execute(unsigned code) {
    if (code - lit0 < 32) return push(code - lit0);
    if (code - breg0 < 32) return push_register_plus(code - breg0);
    switch (code) {
      case nop:
        return;
      case bregx:
        return push_register_plus(cursor_.uleb());
      case deref:
        return push(read_at(stack_, pop()));
      case const1u:
        return push(cursor_.byte());
      case const1s:
        return push(cursor_.template fixed<std::int8_t>());
      case const2u:
        return push(cursor_.template fixed<std::uint16_t>());
      case const2s:
        return push(cursor_.template fixed<std::int16_t>());
      case const4u:
        return push(cursor_.template fixed<std::uint32_t>());
      case const4s:
        return push(cursor_.template fixed<std::int32_t>());
      case const8u:
      case const8s:
        return push(cursor_.template fixed<std::uint64_t>());
      case constu:
        return push(cursor_.uleb());
      case consts:
        return push(cursor_.sleb());
      case dup:
        return push(peek(0));
      case over:
        return push(peek(1));
      case pick:
        return push(peek(cursor_.byte()));
      case drop:
        pop();
        return;
      case neg:
        return push(-pop());
      case bit_not:
        return push(~pop());
      case plus_uconst:
        return push(pop() + cursor_.uleb());
      case skip:
        return jump(true);
      case bra:
        return jump(pop() != 0);
      default:
        break;
    }
    const std::uint64_t right = pop();
    const std::uint64_t left = pop();
    if (code == swap) push(right);
    push(code == swap ? left : combine(code, left, right));
  }

  static std::optional<std::uint64_t> combine(unsigned code, std::uint64_t left, std::uint64_t right) {
    const auto signed_left = static_cast<std::int64_t>(left), signed_right = static_cast<std::int64_t>(right);
    switch (code) {
      case plus:
        return left + right;
      case minus:
        return left - right;
      case mul:
        return left * right;
      case bit_and:
        return left & right;
      case bit_or:
        return left | right;
      case bit_xor:
        return left ^ right;
      case shl:
        return left << right % 64;
      case shr:
        return left >> right % 64;
      case shra:
        return static_cast<std::uint64_t>(signed_left >> right % 64);
      case eq:
        return left == right;
      case ne:
        return left != right;
      case ge:
        return signed_left >= signed_right;
      case gt:
        return signed_left > signed_right;
      case le:
        return signed_left <= signed_right;
      case lt:
        return signed_left < signed_right;
      default:
        return std::nullopt;
    }
  }

  MemoryCursor<Table> cursor_;
  Stack& stack_;
  const Frame& frame_;
  std::array<std::uint64_t, 8> values_{};
  std::size_t depth_ = 0;
  bool is_sound_ = true;
};

}  // namespace headroom::unwind
