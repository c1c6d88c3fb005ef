#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "analysis/model/gpu_usage.hpp"

// The files of Nsight Systems and rocprofv3. Each lists kernels and copies with their start and end. The
// files of one launch of a tool are a session, and the operations in them that share a clock are a capture.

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

// nsys_sqlite.cpp
bool is_nsys_database(const std::filesystem::path& path);

/// Reads what `nsys export --type sqlite` writes.
void read_nsys_database(const std::filesystem::path& path, GpuCapture& capture);

/// The wall-clock time at which its session started; none if it does not tell.
std::optional<std::int64_t> nsys_start_unix_ns(const std::filesystem::path& path);

// rocpd.cpp
bool is_rocpd_database(const std::filesystem::path& path);

/// Reads schema 3, that of ROCm 7.
void read_rocpd_database(const std::filesystem::path& path, CapturesByGuid& captures);

// trace_csv.cpp
/// One spelling for "[CUDA memcpy Host-to-Device]", "[CUDA memcpy HtoD]" and "MEMORY_COPY_HOST_TO_DEVICE".
std::string copy_direction_in(const std::string& name);
/// Whether rocprofv3 has copies in that direction that involve a GPU.
bool is_rocprof_direction(std::string_view direction);

/// Of `nsys stats --report cuda_gpu_trace --format csv`.
void read_nsys_csv(const std::filesystem::path& path, GpuCapture& capture);

/// Of `rocprofv3 --kernel-trace` and `--memory-copy-trace`, or of `rocpd convert`.
void read_rocprof_kernels(const std::filesystem::path& path, CapturesByGuid& captures);
void read_rocprof_copies(const std::filesystem::path& path, CapturesByGuid& captures);

/// The files of one capture, or of several that ROCm has put together.
struct Session {
  std::string name;
  Files files;

  const std::filesystem::path& path() const { return files.front().first; }
  Format format() const { return files.front().second; }
};

struct Sessions {
  std::vector<Session> sessions;                  ///< databases first, and then by name
  std::vector<std::filesystem::path> unexported;  ///< Nsight's own reports, which only Nsight reads
};

/// Those that a file is, or that lie in a folder and `depth` levels of folders under it.
Sessions find_sessions(const std::filesystem::path& path, int depth);

}  // namespace headroom::gpu
