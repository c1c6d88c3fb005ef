#pragma once

#include "analysis/base/table.hpp"

// A store spells a function as its symbol does, so that scripts and histories can rely on the name. People
// get a copy of the tables in which every mention of a function, also within a sentence, is tidied:
//
//   solve._omp_fn.0, sub_    as tidy_name() spells them, unless two functions would then look alike
//   0x1f5e0                  "unnamed function in liblammps.so at 0x1f5e0", or where the samples show what it
//                            does, "libgomp, waiting at a barrier (0x1f5e0)"
//
// A name is replaced by the same text in all tables, so rows that were joined by name still are. Do it once:
// the result is not meant to be tidied again.

namespace headroom {

Tables with_shown_names(Tables tables);
/// Knows only what this table says of its functions.
Table with_shown_names(const Table& table);

/// Whether with_shown_names() could change the table.
bool mentions_functions(const Table& table);
/// The tables that tell most about the functions that another one mentions.
Texts tables_about_names();

/// Whether the cells of such a column are names of functions.
bool is_function_column(std::string_view column);

}  // namespace headroom
