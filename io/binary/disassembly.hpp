#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/code/instruction.hpp"
#include "analysis/code/loop.hpp"
#include "io/binary/decoder.hpp"

namespace headroom {

struct Disassembly {
  std::vector<Instruction> instructions;  ///< by address
  UnreadCode unread;
  /// Control gets from a start to a dead end without any call, which might not return.
  bool looks_like_data = false;
};

/// Tells the instructions among `bytes`, which are loaded at `address`, from data. Code is what control
/// reaches from `starts`, and what else decodes without a fault, such as the handlers of exceptions.
/// Only the control flow is decoded, unless `in_full`.
Disassembly disassemble(Decoder& decoder, std::string_view bytes, std::uint64_t address,
                        std::vector<std::uint64_t> starts, bool in_full);

/// Whether control gets from the first of `bytes` to a return without jumping back. It mostly does, and long
/// before their end, so this is much quicker than disassemble().
bool leads_forward_to_a_return(Decoder& decoder, std::string_view bytes, std::uint64_t address);

}  // namespace headroom
