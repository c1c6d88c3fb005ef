#pragma once

#include <set>
#include <string>

#include "io/report/render/document.hpp"

namespace headroom::report {

/// The report of a store. It computes no metric, and its size is bounded whatever the store's. It opens on
/// the first of the `wanted` runs, and has them all in detail.
Document results_document(const Tables& tables, const Texts& wanted = {});

/// Its title and subtitle alone.
Document titled_document(const Tables& tables);

/// The tables that list instructions and source lines.
Texts detail_tables();
/// The few runs whose rows of those tables the report shows.
std::set<std::string> runs_in_detail(const Tables& tables);

}  // namespace headroom::report
