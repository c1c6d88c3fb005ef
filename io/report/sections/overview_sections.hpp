#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// Diagnostics that put figures in doubt; they stand before any figure.
Section warnings_section(const Tables& tables);
/// The things most worth doing.
Section verdict_section(const Tables& tables);
/// What r0..rN are.
Section runs_section(const Tables& tables);
/// Every metric of every run.
Section metrics_section(const Tables& tables);
/// Diagnostics that leave the figures standing.
Section notes_section(const Tables& tables);

}  // namespace headroom::report
