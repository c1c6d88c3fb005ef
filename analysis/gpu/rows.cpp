#include "analysis/gpu/rows.hpp"

#include "analysis/base/schema.hpp"

namespace headroom {

const Schema GpuRow::schema = schema_of<GpuRow>(
    "gpus", "What each GPU did", run_column<GpuRow>,
    column<&GpuRow::track>("its name in `timeline` and `intervals`"), column<&GpuRow::model>("the product"),
    column<&GpuRow::busy_s>("s", "time with at least one traced kernel or copy"),
    column<&GpuRow::span_s>("s", "from its first operation to its last"),
    column<&GpuRow::kernels>("kernels run; absent if they were not traced"),
    column<&GpuRow::kernel_s>("s", "their durations, summed though they may overlap"),
    column<&GpuRow::copies>("copies and memsets; absent if they were not traced"),
    column<&GpuRow::copy_s>("s", "their durations, summed though they may overlap"),
    column<&GpuRow::exposed_copy_s>("s", "time with a copy and no kernel"));

const Schema GpuKernelRow::schema = schema_of<GpuKernelRow>(
    "gpu_kernels", "The kernels of all GPUs, by total time", run_column<GpuKernelRow>,
    column<&GpuKernelRow::kernel>("its name"), column<&GpuKernelRow::count>("launches"),
    column<&GpuKernelRow::total_s>("s", "of all launches"), column<&GpuKernelRow::mean_s>("s", "of a launch"),
    column<&GpuKernelRow::max_s>("s", "of the longest launch"),
    column<&GpuKernelRow::share_pct>("%", "of the total time of all kernels"));

const Schema GpuCopyRow::schema = schema_of<GpuCopyRow>(
    "gpu_copies", "The copies and memsets of all GPUs, by total time", run_column<GpuCopyRow>,
    column<&GpuCopyRow::direction>("such as 'host to device', or 'memset'"),
    column<&GpuCopyRow::count>("copies"), column<&GpuCopyRow::total_s>("s", "of all of them"),
    column<&GpuCopyRow::mean_s>("s", "of one"), column<&GpuCopyRow::max_s>("s", "of the longest"),
    column<&GpuCopyRow::bytes>("B", "absent if the input has no sizes, or rounds them by over 1%"),
    column<&GpuCopyRow::gb_per_s>("GB/s", "bytes over total_s"));

}  // namespace headroom
