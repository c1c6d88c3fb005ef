#pragma once

#include "io/unwind/copied_memory.hpp"
#include "io/unwind/memory_cursor.hpp"

// Call frame information, as section 6.4 of DWARF 5 and the Linux Standard Base lay it out. A function's
// entry (FDE) and the common entry (CIE) that it points to each hold a program, which sets the rules address
// by address.

namespace headroom::unwind {

struct FrameEntry {
  std::uint64_t address = 0;
  std::uint64_t next = 0;  ///< the entry after it; 0 at the table's end
  std::uint64_t code_begin = 0;
  std::uint64_t code_bytes = 0;  ///< 0 in a common entry, and in one that cannot be read
  std::uint64_t program = 0;
  std::uint64_t common_program = 0;
  std::uint64_t common_end = 0;
  std::uint64_t code_factor = 0;
  std::uint64_t data_factor = 0;
  std::uint8_t return_column = 0;
  std::uint8_t pointer_encoding = 0;
  bool has_augmentation_data = false;
  bool is_signal_frame = false;
};

namespace table_details {

/// Reads an entry's length, and its next field: the mark of a common entry, or the way to one.
template <class Memory>
struct EntryStart {
  explicit EntryStart(MemoryCursor<Memory>& cursor) {
    constexpr std::uint64_t longest_bytes = 16 << 20;
    std::uint64_t bytes = cursor.template fixed<std::uint32_t>();
    const bool is_wide = bytes == UINT32_MAX;
    if (is_wide) bytes = cursor.template fixed<std::uint64_t>();
    link_address = cursor.address();
    end = bytes == 0 || bytes > longest_bytes ? 0 : link_address + bytes;
    link = is_wide ? cursor.template fixed<std::uint64_t>() : cursor.template fixed<std::int32_t>();
  }
  std::uint64_t end = 0;
  std::uint64_t link_address = 0;
  std::uint64_t link = 0;
};

template <class Memory>
bool read_common_entry(MemoryCursor<Memory> cursor, FrameEntry& entry) {
  entry.common_end = EntryStart(cursor).end;
  const unsigned version = cursor.byte();
  std::array<std::uint8_t, 8> letters{};
  for (std::size_t count = 0; (letters[count] = cursor.byte()) != 0;) {
    if (++count == letters.size()) return false;
  }
  if (version >= 4) cursor.template fixed<std::uint16_t>();  // the sizes of addresses and segments
  entry.code_factor = cursor.uleb();
  entry.data_factor = cursor.sleb();
  entry.return_column = cursor.byte();
  entry.has_augmentation_data = letters[0] == 'z';
  const std::uint64_t data_bytes = entry.has_augmentation_data ? cursor.uleb() : 0;
  entry.common_program = cursor.address() + data_bytes;
  for (const std::uint8_t letter : letters) {
    if (letter == 'R') entry.pointer_encoding = cursor.byte();
    if (letter == 'P') cursor.pointer(cursor.byte());
    if (letter == 'L') cursor.byte();
    if (letter == 'S') entry.is_signal_frame = true;
  }
  return entry.common_end != 0 && entry.return_column < register_count && !cursor.has_failed();
}

}  // namespace table_details

/// Of .eh_frame; or, if `debug_frame` is given, of the .debug_frame that starts there.
template <class Memory>
FrameEntry read_frame_entry(Memory& memory, std::uint64_t address,
                            std::optional<std::uint64_t> debug_frame = {}) {
  MemoryCursor cursor(memory, address);
  const table_details::EntryStart start(cursor);
  FrameEntry entry{.address = address, .next = start.end};
  const std::uint64_t common = debug_frame ? *debug_frame + start.link : start.link_address - start.link;
  if (start.end == 0 || start.link == (debug_frame ? UINT64_MAX : 0) ||
      !table_details::read_common_entry(MemoryCursor(memory, common), entry))
    return entry;
  entry.code_begin = cursor.pointer(entry.pointer_encoding);
  entry.code_bytes = cursor.pointer(entry.pointer_encoding & 0xfU);
  const std::uint64_t data_bytes = entry.has_augmentation_data ? cursor.uleb() : 0;
  entry.program = cursor.address() + data_bytes;
  return entry;
}

/// Visits the functions' entries of a whole section, in its order.
void for_each_frame_entry(const CopiedMemory& section, std::optional<std::uint64_t> debug_frame,
                          const auto& visit) {
  for (std::uint64_t address = section.begin; address - section.begin < section.bytes.size();) {
    const FrameEntry entry = read_frame_entry(section, address, debug_frame);
    if (entry.code_begin != 0 && entry.code_begin < entry.code_begin + entry.code_bytes) visit(entry);
    // Each object file of a link may have left its own end mark.
    address = entry.next != 0 ? entry.next : address + sizeof(std::uint32_t);
  }
}

/// The entry that may cover `instruction`, by the sorted index in .eh_frame_hdr at `index`.
template <class Memory>
FrameEntry find_frame_entry(Memory& memory, std::uint64_t index, std::uint64_t instruction) {
  constexpr unsigned words_from_index = 0x3b;  // the only encoding that linkers write
  MemoryCursor cursor(memory, index);
  const unsigned version = cursor.byte(), table_encoding = cursor.byte(), count_encoding = cursor.byte();
  if (version != 1 || cursor.byte() != words_from_index) return {};
  cursor.pointer(table_encoding);
  std::uint64_t count = cursor.pointer(count_encoding);
  if (count == 0) return {};
  const auto address_in = [&](std::uint64_t field) {
    cursor.move_to(field);
    return index + cursor.template fixed<std::int32_t>();
  };
  constexpr std::uint64_t row_bytes = 8;
  std::uint64_t row = cursor.address();
  for (; count > 1; count -= count / 2) {
    if (address_in(row + count / 2 * row_bytes) <= instruction) row += count / 2 * row_bytes;
  }
  const std::uint64_t address = address_in(row + row_bytes / 2);
  return cursor.has_failed() ? FrameEntry{} : read_frame_entry(memory, address);
}

/// Runs an entry's programs. It is a kilobyte large, so the caller chooses its place.
class RuleInterpreter {
 public:
  /// False if the entry does not cover the instruction, or cannot be read.
  template <class Memory>
  bool find_rules(Memory& memory, const FrameEntry& entry, std::uint64_t instruction, Rules& rules) {
    if (instruction - entry.code_begin >= entry.code_bytes) return false;
    rules = initial_ = {.origin = entry.address,
                        .return_column = entry.return_column,
                        .is_signal_frame = entry.is_signal_frame};
    depth_ = 0;
    location_ = entry.code_begin;
    const auto run = [&](std::uint64_t begin, std::uint64_t end) {
      MemoryCursor cursor(memory, begin);
      for (std::uint64_t last = 0;
           last < cursor.address() && cursor.address() < end && location_ <= instruction;) {
        last = cursor.address();
        if (!execute(cursor, entry, rules) || cursor.has_failed()) return false;
      }
      return true;
    };
    if (entry.common_end - entry.common_program > UINT16_MAX || entry.program < entry.address ||
        !run(entry.common_program, entry.common_end))
      return false;
    initial_ = rules;
    return run(entry.program, entry.next);
  }

 private:
  enum Operation : std::uint8_t {
    nop,
    set_loc,
    advance_loc1,
    advance_loc2,
    advance_loc4,
    offset_extended,
    restore_extended,
    undefined,
    same_value,
    in_register,
    remember_state,
    restore_state,
    def_cfa,
    def_cfa_register,
    def_cfa_offset,
    def_cfa_expression,
    expression,
    offset_extended_sf,
    def_cfa_sf,
    def_cfa_offset_sf,
    val_offset,
    val_offset_sf,
    val_expression,
    negate_ra_state_with_pc = 0x2c,
    negate_ra_state,
    args_size,
    // These hold an operand in their low six bits.
    advance_loc = 0x40,
    offset = 0x80,
    restore = 0xc0,
  };

  template <class Memory>
  bool execute(MemoryCursor<Memory>& cursor, const FrameEntry& entry, Rules& rules) {
    const std::uint8_t code = cursor.byte();
    const auto operation = static_cast<Operation>(code >= advance_loc ? code & 0xc0 : code);
    constexpr std::uint32_t naming_a_register = 1U << offset_extended | 1U << restore_extended |
                                                1U << undefined | 1U << same_value | 1U << in_register |
                                                1U << def_cfa | 1U << def_cfa_register | 1U << expression |
                                                1U << offset_extended_sf | 1U << def_cfa_sf |
                                                1U << val_offset | 1U << val_offset_sf | 1U << val_expression;
    const std::uint64_t number =
        code < 32 && (naming_a_register >> code & 1) != 0 ? cursor.uleb() : code & 0x3fU;
    const auto set = [&](RuleKind kind, std::uint64_t operand) {
      rules.set(number, kind, static_cast<std::int64_t>(operand));
      return true;
    };
    const auto set_cfa = [&](std::uint64_t base, std::uint64_t distance) {
      rules.cfa_register = static_cast<std::uint8_t>(base);
      rules.cfa_offset = static_cast<std::int64_t>(distance);
      return true;
    };
    const auto advance = [&](std::uint64_t steps) {
      location_ += steps * entry.code_factor;
      return true;
    };
    const auto skip_expression = [&] {
      const std::uint64_t distance = cursor.address() - rules.origin;
      const std::uint64_t bytes = cursor.uleb();
      cursor.move_to(cursor.address() + bytes);
      return distance;
    };
    switch (operation) {
      // Signatures are taken off every return address, so it does not matter which have one.
      case negate_ra_state:
      case negate_ra_state_with_pc:
      case nop:
        return true;
      case args_size:
        cursor.uleb();
        return true;
      case set_loc:
        location_ = cursor.pointer(entry.pointer_encoding);
        return true;
      case advance_loc:
        return advance(number);
      case advance_loc1:
        return advance(cursor.byte());
      case advance_loc2:
        return advance(cursor.template fixed<std::uint16_t>());
      case advance_loc4:
        return advance(cursor.template fixed<std::uint32_t>());
      case offset:
      case offset_extended:
        return set(RuleKind::at_cfa_plus, cursor.uleb() * entry.data_factor);
      case offset_extended_sf:
        return set(RuleKind::at_cfa_plus, cursor.sleb() * entry.data_factor);
      case val_offset:
        return set(RuleKind::cfa_plus, cursor.uleb() * entry.data_factor);
      case val_offset_sf:
        return set(RuleKind::cfa_plus, cursor.sleb() * entry.data_factor);
      case undefined:
        return set(RuleKind::undefined, 0);
      case same_value:
        return set(RuleKind::same_value, 0);
      case in_register:
        return set(RuleKind::in_register, cursor.uleb());
      case expression:
        return set(RuleKind::at_expression, skip_expression());
      case val_expression:
        return set(RuleKind::expression, skip_expression());
      case restore:
      case restore_extended:
        if (number < register_count) rules.set(number, initial_.kinds[number], initial_.operands[number]);
        return true;
      case def_cfa:
        return set_cfa(number, cursor.uleb());
      case def_cfa_sf:
        return set_cfa(number, cursor.sleb() * entry.data_factor);
      case def_cfa_register:
        return set_cfa(number, static_cast<std::uint64_t>(rules.cfa_offset));
      case def_cfa_offset:
        return set_cfa(rules.cfa_register, cursor.uleb());
      case def_cfa_offset_sf:
        return set_cfa(rules.cfa_register, cursor.sleb() * entry.data_factor);
      case def_cfa_expression:
        rules.cfa_register = Rules::cfa_by_expression;
        rules.cfa_expression = static_cast<std::int32_t>(skip_expression());
        return true;
      case remember_state:
        if (depth_ == remembered_.size()) return false;
        remembered_[depth_++] = rules;
        return true;
      case restore_state:
        if (depth_ == 0) return false;
        rules = remembered_[--depth_];
        return true;
    }
    return false;
  }

  Rules initial_;
  std::array<Rules, 4> remembered_;
  std::size_t depth_ = 0;
  std::uint64_t location_ = 0;
};

}  // namespace headroom::unwind
