#pragma once

#include "io/binary/elf_file.hpp"

namespace headroom {

/// Whether a function holds an instruction that is only used in busy waiting: pause or tpause on x86-64, and
/// yield, wfe or isb on AArch64.
bool has_spin_wait_instruction(const ElfFile& file, const FunctionSymbol& function);

}  // namespace headroom
