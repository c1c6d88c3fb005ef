#pragma once

#include <string_view>

#include "analysis/code/loop.hpp"

// What compilers write into a binary about themselves and their options.

namespace headroom {

/// The compiler and the flags in a DW_AT_producer, or in one recorded command line. Intel's compilers
/// give their `arguments` apart.
CompileUnit unit_from_producer(std::string_view producer, std::string_view arguments = {});

/// Fills in what `unit` lacks from the contents of .GCC.command.line and .comment. Their entries are not tied
/// to any code, so they count only where one names the unit's file, or where all agree.
void complete_from_sections(CompileUnit& unit, std::string_view command_lines, std::string_view comment);

}  // namespace headroom
