#include <array>

#include "analysis/base/error.hpp"
#include "io/gpu/gpu_files.hpp"
#include "io/sqlite/database.hpp"

namespace headroom::gpu {
namespace {

using sqlite::Database;
using sqlite::ResultRow;

/// A process numbers the GPUs that it may see from 0, so its device 0 can be any GPU of the node.
class DeviceFinder {
 public:
  explicit DeviceFinder(const Database& database) {
    if (!database.has_column("TARGET_INFO_GPU", "uuid")) return;
    std::string query;
    if (database.has_column("TARGET_INFO_CUDA_DEVICE", "gpuId")) {
      query =
          "SELECT pid, cudaId, gpu.id, gpu.name, gpu.uuid "
          "FROM TARGET_INFO_CUDA_DEVICE JOIN TARGET_INFO_GPU AS gpu ON gpu.id = gpuId";
    } else if (database.has_column("TARGET_INFO_GPU", "cuDevice")) {
      query = "SELECT NULL, cuDevice, id, name, uuid FROM TARGET_INFO_GPU";
    } else {
      return;
    }
    database.for_each_row(query, [&](const ResultRow& row) {
      const auto [entry, is_new] = known_.try_emplace({row.integer(0, any_process), row.integer(1)},
                                                      GpuDevice{row.text(2), row.text(3), row.text(4)});
      if (!is_new && entry->second.uuid != row.text(4)) entry->second = {.number = row.text(1)};
    });
  }

  GpuDevice find(std::int64_t global_pid, std::int64_t device) const {
    const std::int64_t pid = global_pid >> 24 & 0xffffff;
    for (const std::int64_t process : {pid, any_process}) {
      if (const auto found = known_.find({process, device}); found != known_.end()) return found->second;
    }
    return {.number = std::to_string(device)};
  }

 private:
  static constexpr std::int64_t any_process = -1;

  std::map<std::pair<std::int64_t, std::int64_t>, GpuDevice> known_;
};

/// By CUPTI's number for the kind of copy.
std::string direction_of(std::int64_t kind) {
  constexpr std::array directions{"unknown",
                                  "host to device",
                                  "device to host",
                                  "host to array",
                                  "array to host",
                                  "array to array",
                                  "array to device",
                                  "device to array",
                                  "device to device",
                                  "host to host",
                                  "peer to peer",
                                  "unified host to device",
                                  "unified device to host",
                                  "unified device to device"};
  return directions[kind > 0 && kind < std::ssize(directions) ? static_cast<std::size_t>(kind) : 0];
}

struct ActivityTable {
  std::string table;
  std::string key;  ///< the column that tells what an operation is
  std::function<GpuName(std::int64_t key)> name_of;
};

/// The export leaves out a table that would have no rows.
void read_activities(const Database& database, const DeviceFinder& finder, const ActivityTable& activities,
                     GpuCapture& capture) {
  if (!database.has_table(activities.table)) return;
  const auto column = [&](const std::string& name) {
    return database.has_column(activities.table, name) ? name : "NULL";
  };
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint32_t> devices;
  std::map<std::int64_t, std::uint32_t> names;
  const std::string query =
      fmt::format("SELECT start, end, {}, deviceId, {}, {} FROM {}", column("globalPid"),
                  column(activities.key), column("bytes"), activities.table);
  database.for_each_row(query, [&](const ResultRow& row) {
    // What was under way when the capture started has a negative start.
    const std::int64_t begin_ns = row.integer(0, INT64_MIN);
    const std::int64_t end_ns = row.integer(1, INT64_MIN);
    if (begin_ns <= -GpuCapture::latest_ns || end_ns < begin_ns || end_ns >= GpuCapture::latest_ns) {
      throw InputError("{}: a row of {} has start '{}' and end '{}'; export the report again",
                       database.path().string(), activities.table, row.text(0), row.text(1));
    }
    const auto [device, is_new_device] = devices.try_emplace({row.integer(2), row.integer(3)});
    if (is_new_device)
      device->second = capture.devices.number_of(finder.find(row.integer(2), row.integer(3)));
    const auto [name, is_new_name] = names.try_emplace(row.integer(4));
    if (is_new_name) name->second = capture.names.number_of(activities.name_of(name->first));
    capture.operations.push_back({begin_ns, end_ns, device->second, name->second, row.real(5)});
  });
}

}  // namespace

bool is_nsys_database(const std::filesystem::path& path) {
  const Database database(path);
  return database.has_table("StringIds") && (database.has_table("TARGET_INFO_SESSION_START_TIME") ||
                                             database.has_table("CUPTI_ACTIVITY_KIND_KERNEL") ||
                                             database.has_table("CUPTI_ACTIVITY_KIND_MEMCPY"));
}

void read_nsys_database(const std::filesystem::path& path, GpuCapture& capture) {
  const Database database(path);
  const auto kernel_name = [&](std::int64_t id) {
    GpuName name{GpuWork::kernel, "[unknown]"};
    database.for_each_row(fmt::format("SELECT value FROM StringIds WHERE id = {}", id),
                          [&](const ResultRow& row) { name.text = row.text(0); });
    return name;
  };
  // Unless asked for its nodes, nsys times a CUDA graph as a whole.
  const auto graph_name = [](std::int64_t id) {
    return GpuName{GpuWork::kernel, fmt::format("[CUDA graph {}]", id)};
  };
  const ActivityTable tables[] = {
      {"CUPTI_ACTIVITY_KIND_KERNEL", "demangledName", kernel_name},
      {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "graphId", graph_name},
      {"CUPTI_ACTIVITY_KIND_MEMCPY", "copyKind",
       [](std::int64_t kind) { return GpuName{GpuWork::copy, direction_of(kind)}; }},
      {"CUPTI_ACTIVITY_KIND_MEMSET", "memKind",
       [](std::int64_t) { return GpuName{GpuWork::copy, "memset"}; }},
  };
  const DeviceFinder finder(database);
  for (const ActivityTable& activities : tables) read_activities(database, finder, activities, capture);
  capture.traces_kernels = capture.traces_copies = true;
  capture.zero_unix_ns = nsys_start_unix_ns(path);
}

std::optional<std::int64_t> nsys_start_unix_ns(const std::filesystem::path& path) {
  std::optional<std::int64_t> start_ns;
  try {
    Database(path).for_each_row("SELECT utcEpochNs FROM TARGET_INFO_SESSION_START_TIME",
                                [&](const ResultRow& row) {
                                  if (row.integer(0) > 0 && row.integer(0) < GpuCapture::latest_ns)
                                    start_ns = row.integer(0);
                                });
  } catch (const InputError&) {
    return std::nullopt;
  }
  return start_ns;
}

}  // namespace headroom::gpu
