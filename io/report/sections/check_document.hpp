#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// The summary of a check, from the tables `check`, `causes` and `changes`.
Document check_document(const Tables& tables, std::string_view worst_verdict);

}  // namespace headroom::report
