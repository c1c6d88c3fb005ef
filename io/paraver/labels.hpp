#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "analysis/model/trace.hpp"

namespace headroom::paraver {

/// X.pcf for X.prv or X.prv.gz, if `extension` is ".pcf".
std::filesystem::path side_file(std::filesystem::path trace, std::string_view extension);

/// An event type by which the tool that wrote a trace is known.
struct TypeMark {
  std::string_view label_part;
  std::optional<EventType> type;  ///< none for any
};

/// Whether the .pcf beside a trace has one of those types. Only searches its text.
bool has_marked_type(const std::filesystem::path& trace, std::span<const TypeMark> marks);

/// The labels in the .pcf and .row beside a trace; either may be missing.
TraceLabels read_labels(const std::filesystem::path& trace, Diagnostics& diagnostics);

}  // namespace headroom::paraver
