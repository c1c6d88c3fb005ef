#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "analysis/model/gpu_usage.hpp"

namespace headroom::gpu {

enum class Format { none, nsys_sqlite, nsys_csv, rocpd, rocprof_kernels, rocprof_copies };

inline bool is_database(Format format) { return format == Format::nsys_sqlite || format == Format::rocpd; }
inline bool is_of_nsys(Format format) { return format == Format::nsys_sqlite || format == Format::nsys_csv; }

/// By content. A damaged file goes by its name, so that reading it can name the damage.
Format format_of(const std::filesystem::path& path);

using Files = std::vector<std::pair<std::filesystem::path, Format>>;
/// ROCm's files can hold several processes, each with a guid and on its own node's clock. Elsewhere the guid
/// is empty.
using CapturesByGuid = std::map<std::string, GpuCapture>;

/// Those with operations. `files` are one file, or the kernel and the copy trace of rocprofv3.
CapturesByGuid read_captures(const Files& files);

}  // namespace headroom::gpu
