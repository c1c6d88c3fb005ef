#pragma once

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ObjectFile.h>

// Only for source files of this folder. LLVM reports most damage to DWARF as errors, but crashes on these
// kinds.

namespace headroom {

/// LLVM allocates the size that a compressed section claims, and ends the program if it cannot.
bool claims_plausible_sizes(const llvm::object::ObjectFile& object);

/// LLVM jumps through a table by the form of each value, without checking that it knows the form.
bool has_only_known_forms(llvm::DWARFContext& context);

}  // namespace headroom
