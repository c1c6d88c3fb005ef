#pragma once

#include <string>

namespace headroom {

/// A processor, as far as the loop model needs to know it.
struct Cpu {
  std::string name;          ///< LLVM's name; empty if it has no model of this processor
  unsigned vector_bits = 0;  ///< of its widest vector registers; 0 if unknown

  bool operator==(const Cpu&) const = default;
  void serialize(auto& archive) { archive(name, vector_bits); }
};

}  // namespace headroom
