#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "analysis/code/instruction.hpp"

namespace headroom {

/// Turns machine code into instructions.
class Decoder {
 public:
  /// Null unless the architecture is "x86_64" or "aarch64".
  static std::unique_ptr<Decoder> of(std::string_view architecture);
  virtual ~Decoder() = default;

  /// The instruction with which `bytes`, loaded at `address`, begin. Its size is never 0, and
  /// within `bytes` unless it is a dead end.
  virtual Instruction decode(std::string_view bytes, std::uint64_t address) = 0;
  /// Quicker: only the address, size, flow and target are set, and whether it is unknown or padding.
  virtual Instruction decode_flow(std::string_view bytes, std::uint64_t address) = 0;
  /// In the syntax that objdump uses.
  virtual std::string text(std::string_view bytes, std::uint64_t address) = 0;
};

}  // namespace headroom
