#pragma once

#include <vector>

#include "analysis/model/options.hpp"
#include "io/importer/importers.hpp"
#include "pipeline/cli/command.hpp"

// The options of `analyze`. Bad values are InputErrors.

namespace headroom {

AnalysisOptions analysis_options(const Arguments& arguments);

/// For the commands that read raw ovni folders.
inline constexpr Option rows_option{"rows", "ROWS",
                                    "the rows of a raw ovni folder: cpu (the default) or thread"};

/// Whether `--rows` asks for threads.
bool wants_thread_rows(const Arguments& arguments);

/// Warns of options that have no effect on some of the runs, and refuses those that would mislead.
void check_options_apply(const Arguments& arguments, Importers& importers,
                         const std::vector<RunInput>& inputs);
/// The same for --frame-thresholds, whose effect only the runs' tables show.
void check_frames_were_marked(const Arguments& arguments, Importers& importers,
                              const std::vector<RunInput>& inputs, const Tables& tables);

}  // namespace headroom
