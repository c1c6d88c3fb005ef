#include "io/vtune/call_sites.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"

namespace headroom::vtune {
namespace {

using sqlite::ResultRow;

CpuUse use_of_type(const std::string& type, const std::string& subtype) {
  using enum CpuUse;
  if (type == "%Sync") {
    if (subtype.find("MPI") != std::string::npos) return spin_mpi;
    return subtype == "%BusyWaitOnBarrier" ? spin_barrier
           : subtype == "%BusyWaitOnLock"  ? spin_lock
                                           : spin_other;
  }
  if (type != "%Overhead") return effective;
  if (subtype == "%WorkForking") return overhead_creation;
  if (subtype == "%WorkScheduling" || subtype == "%OMPTasking") return overhead_scheduling;
  return subtype == "%Reduction" ? overhead_reduction
         : subtype == "%Atomics" ? overhead_atomics
                                 : overhead_other;
}

unsigned line_in(const ResultRow& row, int column) {
  return static_cast<unsigned>(std::max<std::int64_t>(row.integer(column), 0));
}

}  // namespace

CallSites::CallSites(const sqlite::Database& database, Result& result)
    : result_(result), path_(database.path()) {
  database.for_each_row("SELECT rowid, COALESCE(NULLIF(path, ''), name) FROM dd_source_file",
                        [&](const ResultRow& row) { files_[row.integer(0)] = row.text(1); });
  database.for_each_row("SELECT rowid, bin_name, bin_checksum FROM dd_module_file",
                        [&](const ResultRow& row) {
                          module_names_and_checksums_[row.integer(0)] = {row.text(1), row.text(2)};
                        });
  read_instances(database);
  database.for_each_row(
      "SELECT site.rowid, site.parent, site.bottom_user_cs, site.type_cs, part.func_inst, segment.mod_file, "
      "source.src_file, source.line FROM dd_callsite site "
      "LEFT JOIN dd_code_location code ON code.rowid = site.code_loc "
      "LEFT JOIN dd_function_range part ON part.rowid = code.func_range "
      "LEFT JOIN dd_module_segment segment ON segment.rowid = code.mod_seg "
      "LEFT JOIN dd_source_location source ON source.rowid = code.src_loc",
      [&](const ResultRow& row) {
        nodes_[row.integer(0)] = {row.integer(1), row.integer(2), row.integer(3), row.integer(4),
                                  row.integer(5), row.integer(6), line_in(row, 7)};
      });
}

void CallSites::read_instances(const sqlite::Database& database) {
  const char* subtype = database.has_column("dd_function", "subtype")
                            ? "(SELECT name FROM dd_function_subtype WHERE rowid = f.subtype)"
                            : "NULL";
  const std::string query = fmt::format(
      "SELECT instance.rowid, f.name, f.mangled_name, f.src_file, f.src_start, f.src_size, kind.name, "
      "type.name, {} FROM dd_function_instance instance JOIN dd_function f ON f.rowid = instance.function "
      "LEFT JOIN dd_function_instance_type kind ON kind.rowid = instance.type "
      "LEFT JOIN dd_function_type type ON type.rowid = f.type",
      subtype);
  database.for_each_row(query, [&](const ResultRow& row) {
    const unsigned first_line = line_in(row, 4);
    const std::string kind = row.text(6);
    const std::string type = row.text(7);
    const Frame frame{
        {.name = row.text(1),
         .symbol = row.text(2),
         .source = {"", files_[row.integer(3)], first_line, first_line + std::max(line_in(row, 5), 1U) - 1}},
        kind == "%Inlined" ? FrameKind::inlined
        : kind == "%Loop"  ? FrameKind::loop
                           : FrameKind::function};
    instances_[row.integer(0)] = {frame, use_of_type(type, row.text(8)),
                                  type == "%Internal" || type == "%Bogus"};
  });
}

std::uint32_t CallSites::frame_of(const Node& node) {
  const auto [entry, is_new] =
      frame_indices_.try_emplace({node.instance, node.module}, result_.frames.size());
  if (is_new) {
    FunctionPlace& place = result_.frames.emplace_back(instances_[node.instance].frame).place;
    std::tie(place.module, place.build_id) = module_names_and_checksums_[node.module];
    if (place.module.empty()) place.module = unknown_module;
    if (place.name.empty()) place.name = unknown_module;
  }
  return entry->second;
}

std::uint32_t CallSites::site_of(std::int64_t callsite) {
  const auto [entry, is_new] = site_indices_.try_emplace(callsite, result_.sites.size());
  if (!is_new) return entry->second;
  const Node& leaf = node(callsite);
  Site site{.charged = frame_of(leaf.charged < 0 ? leaf : node(leaf.charged)),
            .use = instances_[node(leaf.typed).instance].use,
            .file = files_[leaf.file],
            .line = leaf.line};
  std::size_t depth = 0;
  for (std::int64_t at = callsite; at >= 0; at = node(at).parent) {
    if (++depth > nodes_.size() + 1)
      throw InputError("{}: a call stack runs in a circle; finalise the result again", path_.string());
    if (depth > deepest_stack)
      throw InputError(
          "{}: a call stack may have {} frames at most; export the result with 'vtune -report hotspots "
          "-format csv'",
          path_.string(), deepest_stack);
    if (!instances_[node(at).instance].is_tool_frame) site.frames.push_back(frame_of(node(at)));
  }
  std::ranges::reverse(site.frames);
  if (site.frames.empty()) site.frames.push_back(site.charged);
  result_.sites.push_back(std::move(site));
  return entry->second;
}

}  // namespace headroom::vtune
