#pragma once

#include <filesystem>

namespace headroom::recording {

/// Throws an InputError if the side file of `rank` names a newer format than this program knows. Of a side
/// file that is missing or damaged it says nothing, since the samples can be used without one.
void refuse_newer_format(const std::filesystem::path& folder, int rank);

}  // namespace headroom::recording
