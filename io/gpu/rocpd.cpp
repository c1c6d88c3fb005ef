#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/gpu/gpu_files.hpp"
#include "io/sqlite/database.hpp"

// rocpd is the SQLite database that rocprofv3 writes. Each process has its own tables, whose names end in its
// guid, so that `rocpd merge` can put several into one file.

namespace headroom::gpu {
namespace {

/// What follows `name` in the names of tables. Views would repeat their rows.
Texts endings_of_tables(const sqlite::Database& database, std::string_view name) {
  Texts endings;
  database.for_each_row("SELECT name FROM sqlite_master WHERE type = 'table'",
                        [&](const sqlite::ResultRow& row) {
                          if (row.text(0).starts_with(name))
                            endings.push_back(row.text(0).substr(name.size()));
                        });
  return endings;
}

/// One process's tables.
class ProcessTables {
 public:
  ProcessTables(const sqlite::Database& database, std::string ending, CapturesByGuid& captures)
      : database_(database), ending_(std::move(ending)), captures_(captures) {}

  void read() {
    read_agents();
    read_kernels();
    read_copies();
  }

 private:
  using Row = sqlite::ResultRow;
  /// Ids count within a guid.
  using Id = std::pair<std::string, std::int64_t>;

  /// The guid is column 0.
  void for_each(std::string_view table, std::string_view columns,
                const std::function<void(const Row&)>& take) const {
    database_.for_each_row(
        fmt::format(R"(SELECT guid, {} FROM "rocpd_{}{}")", columns, table, replaced(ending_, "\"", "\"\"")),
        take);
  }

  /// An agent's `uuid` is only its product's PCI id, so a GPU is known again by its node and its place there.
  void read_agents() {
    std::map<Id, std::string> nodes;
    for_each("info_node", "id, hostname, machine_id", [&](const Row& row) {
      captures_[row.text(0)].host = row.text(2);
      nodes[{row.text(0), row.integer(1)}] = row.text(2) + " " + row.text(3);
    });
    for_each("info_agent", "id, nid, absolute_index, product_name", [&](const Row& row) {
      const auto node = nodes.find({row.text(0), row.integer(2)});
      const bool is_known = node != nodes.end() && !row.text(3).empty();
      agents_[{row.text(0), row.integer(1)}] = {row.text(row.text(3).empty() ? 1 : 3), row.text(4),
                                                is_known ? node->second + " " + row.text(3) : ""};
    });
  }

  void read_kernels() {
    std::map<Id, GpuName> names;
    for_each("info_kernel_symbol", "id, display_name, kernel_name", [&](const Row& row) {
      names[{row.text(0), row.integer(1)}] = {GpuWork::kernel, row.text(row.text(2).empty() ? 3 : 2)};
    });
    const GpuName unknown{GpuWork::kernel, "[unknown]"};
    for_each("kernel_dispatch", "start, end, agent_id, kernel_id", [&](const Row& row) {
      const auto name = names.find({row.text(0), row.integer(4)});
      add(row, row.integer(3), name == names.end() || name->second.text.empty() ? unknown : name->second,
          absent)
          .traces_kernels = true;
    });
  }

  void read_copies() {
    std::map<Id, std::string> strings;
    for_each("string", "id, string", [&](const Row& row) {
      if (contains(row.text(2), "_TO_"))
        strings[{row.text(0), row.integer(1)}] = copy_direction_in(row.text(2));
    });
    for_each("memory_copy", "start, end, name_id, src_agent_id, dst_agent_id, size", [&](const Row& row) {
      const std::string& way = strings[{row.text(0), row.integer(3)}];
      if (way == "host to host") return;
      if (!is_rocprof_direction(way)) fail("a copy has no direction such as MEMORY_COPY_HOST_TO_DEVICE");
      // CPUs are agents too.
      add(row, row.integer(way.starts_with("host") ? 5 : 4), {GpuWork::copy, way}, row.real(6))
          .traces_copies = true;
    });
  }

  /// The row's columns 1 and 2 are the start and the end.
  GpuCapture& add(const Row& row, std::int64_t agent_id, const GpuName& name, double bytes) {
    const std::int64_t begin_ns = row.integer(1);
    const std::int64_t end_ns = row.integer(2);
    if (begin_ns < 0 || end_ns < begin_ns || end_ns >= GpuCapture::latest_ns || bytes < 0)
      fail(fmt::format("an operation has start '{}' and end '{}', or a negative size", row.text(1),
                       row.text(2)));
    const Id id{row.text(0), agent_id};
    const auto agent = agents_.find(id);
    if (agent == agents_.end())
      fail(fmt::format("an operation ran on agent {}, which it does not list", agent_id));
    GpuCapture& capture = captures_[id.first];
    capture.operations.push_back(
        {begin_ns, end_ns, capture.devices.number_of(agent->second), capture.names.number_of(name), bytes});
    return capture;
  }

  [[noreturn]] void fail(const std::string& fault) const {
    throw InputError("{}: {}; expected a database as rocprofv3 wrote it", database_.path().string(), fault);
  }

  const sqlite::Database& database_;
  std::string ending_;
  CapturesByGuid& captures_;
  std::map<Id, GpuDevice> agents_;
};

}  // namespace

bool is_rocpd_database(const std::filesystem::path& path) {
  return !endings_of_tables(sqlite::Database(path), "rocpd_").empty();
}

void read_rocpd_database(const std::filesystem::path& path, CapturesByGuid& captures) {
  for (const char* ending : {"-journal", "-wal"}) {
    std::error_code is_missing;
    if (std::filesystem::file_size(path.string() + ending, is_missing) > 0 && !is_missing) {
      throw InputError(
          "{0} is unfinished: {0}{1} holds a part of it. Wait for rocprofv3 to end, or run it again",
          path.string(), ending);
    }
  }
  const sqlite::Database database(path);
  const Texts endings = endings_of_tables(database, "rocpd_kernel_dispatch");
  if (endings.empty()) {
    throw InputError(
        "{} has no table rocpd_kernel_dispatch; expected a whole database of rocprofv3, from ROCm 7.0 or "
        "later",
        path.string());
  }
  for (const std::string& ending : endings) ProcessTables(database, ending, captures).read();
}

}  // namespace headroom::gpu
