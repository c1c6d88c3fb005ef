#pragma once

#include "analysis/base/table.hpp"

namespace headroom {

/// What is shown of a table that is too wide for the screen.
struct MainColumns {
  Texts names;                 ///< the most important first; those at the end go if there is no room
  bool are_sentences = false;  ///< so each row is a paragraph, with a line for each column
};

/// A table that main_columns.cpp does not list has all its columns, in their order.
MainColumns main_columns(const Table& table);

}  // namespace headroom
