#include "io/hpctoolkit/meta.hpp"

#include <fmt/core.h>

#include "analysis/base/text.hpp"
#include "io/hpctoolkit/db_file.hpp"

namespace headroom::hpctoolkit {
namespace {

enum MetaSection { general_section, names_section, metrics_section, contexts_section };
enum Relation { lexical, call, inlined_call };
enum LexicalType { function_type, loop_type, line_type };

/// HPCToolkit makes up functions such as "<omp idle>" and "<gpu copyin>" for what it cannot sample.
std::optional<Category> placeholder_category(std::string_view name) {
  if (name.starts_with("<gpu ") || name.starts_with("<omp tgt")) return Category::gpu;
  const bool is_work = name == "<omp work>" || name.ends_with(" task>");
  return name.starts_with("<omp ") && !is_work ? std::optional(Category::openmp) : std::nullopt;
}

class MetaReader {
 public:
  MetaReader(const std::filesystem::path& file, CallPathProfile& profile)
      : file_(file, "meta", "_meta.db"), profile_(profile) {}

  Meta read() && {
    meta_.title = file_.text(file_.section(general_section));
    const std::uint64_t names = file_.section(names_section);
    const DbFile::Array kinds = file_.array(names, file_.u8(names + 8), 8);
    for (std::uint64_t kind = 0; kind < kinds.count; ++kind)
      meta_.identifier_kinds.emplace_back(file_.text(kinds[kind]));
    read_metrics(file_.section(metrics_section));
    read_contexts(file_.section(contexts_section));
    return std::move(meta_);
  }

 private:
  using PathIndex = CallPathProfile::PathIndex;

  /// The optional fields of a context; pointers are 0 if it lacks them.
  struct Fields {
    std::uint64_t function = 0, file = 0, module = 0;
    unsigned line = 0;
  };

  void read_metrics(std::uint64_t section) {
    constexpr int execution_scope = 2;
    const DbFile::Array metrics = file_.array(section, file_.u32(section + 8), file_.u8(section + 0xc));
    if (metrics.count > CallPathProfile::most_counters)
      file_.refuse(section + 8,
                   fmt::format("it has more than {} metrics, the limit", CallPathProfile::most_counters));
    for (std::uint64_t index = 0; index < metrics.count; ++index) {
      const std::uint64_t metric = metrics[index];
      const DbFile::Array scopes = file_.array(metric + 8, file_.u16(metric + 0x18), file_.u8(section + 0xd));
      for (std::uint64_t scope = 0; scope < scopes.count; ++scope) {
        if (file_.u8(file_.u64(scopes[scope]) + 8) != execution_scope) continue;
        meta_.metrics.push_back({std::string(file_.text(metric)), file_.u16(scopes[scope] + 8)});
        break;
      }
    }
  }

  /// Entry points and contexts start alike: the size of their children, a pointer to those, and their id.
  void add_context(std::uint64_t offset, Context context) {
    const auto index = static_cast<std::uint32_t>(meta_.contexts.size());
    if (!meta_.context_of_id.try_emplace(file_.u32(offset + 0x10), index).second)
      file_.refuse(offset, fmt::format("the context {} is defined twice", file_.u32(offset + 0x10)));
    meta_.contexts.push_back(std::move(context));
    pending_.emplace_back(index, file_.array(offset + 8, file_.u64(offset), 1));
  }

  void read_contexts(std::uint64_t section) {
    constexpr int unknown_entry = 0;
    meta_.contexts.emplace_back();
    meta_.context_of_id[0] = 0;
    const DbFile::Array entries = file_.array(section, file_.u16(section + 8), file_.u8(section + 0xa));
    for (std::uint64_t index = 0; index < entries.count; ++index) {
      const std::string truncated(truncated_stack_name);
      Context entry;
      if (file_.u16(entries[index] + 0x14) == unknown_entry)
        entry.path = profile_.add_path(entry.path, profile_.intern({.name = truncated, .module = truncated}));
      add_context(entries[index], entry);
    }
    while (!pending_.empty()) {
      const auto [parent, bytes] = pending_.back();
      pending_.pop_back();
      for (std::uint64_t offset = bytes.start; offset < bytes[bytes.count];
           offset += 0x20 + std::uint64_t{8} * file_.u8(offset + 0x17))
        add_context(offset, context_at(offset, parent));
    }
  }

  Fields fields_at(std::uint64_t context) const {
    const std::uint8_t flags = file_.u8(context + 0x14);
    std::uint64_t next = context + 0x20;
    const auto word = [&] { return file_.u64(std::exchange(next, next + 8)); };
    Fields fields;
    if (flags & 1) fields.function = word();
    if (flags & 2) {
      fields.file = word();
      fields.line = static_cast<std::uint32_t>(word());
    }
    if (flags & 4) fields.module = word();
    return fields;
  }

  Context context_at(std::uint64_t offset, std::uint32_t parent) {
    const std::uint8_t relation = file_.u8(offset + 0x15);
    const std::uint8_t type = file_.u8(offset + 0x16);
    const Fields fields = fields_at(offset);
    Context context = meta_.contexts[parent];
    context.parent = parent;
    if (type == function_type || relation != lexical) {
      const FrameKind kind = relation == inlined_call ? FrameKind::inlined : FrameKind::function;
      context = {parent, profile_.add_path(context.path, region_of(fields, kind),
                                           place_of(context.file, context.line))};
    }
    const std::string file = source_file(fields.file);
    if (type == function_type || file.empty() || fields.line == 0) return context;
    context.file = file;
    context.line = fields.line;
    if (type == loop_type) {
      context.path = profile_.add_path(
          context.path,
          profile_.intern({.name = "loop at " + place_of(file, fields.line), .kind = FrameKind::loop}));
    }
    return context;
  }

  static std::string place_of(const std::string& file, unsigned line) {
    return line == 0 ? "" : fmt::format("{}:{}", base_name(file), line);
  }

  /// Without debug information, the file is the module in brackets. One that was copied lies under src/.
  std::string source_file(std::uint64_t pointer) const {
    if (pointer == 0) return {};
    std::string_view path = file_.text(pointer + 8);
    if (path.ends_with(']') || path.ends_with('>')) return {};
    if ((file_.u32(pointer) & 1) != 0 && path.starts_with("src/")) path.remove_prefix(3);
    return std::string(path);
  }

  std::string module_name(std::uint64_t pointer) const {
    const std::string name = pointer == 0 ? "" : base_name(file_.text(pointer + 8));
    return contains(name, "vmlinux") ? "vmlinux" : name;
  }

  /// Code without a function is named by its module, since its instructions do not tell where functions
  /// begin.
  CallPathProfile::RegionIndex region_of(const Fields& fields, FrameKind kind) {
    const auto [known, is_new] = region_of_fields_.try_emplace({fields.function, fields.module, kind});
    if (!is_new) return known->second;
    CallPathProfile::Region region{.module = module_name(fields.module), .kind = kind};
    if (const std::uint64_t function = fields.function; function != 0) {
      region.name = file_.text(function);
      region.module = module_name(file_.u64(function + 8));
      region.source.file = source_file(file_.u64(function + 0x18));
      if (!region.source.file.empty())
        region.source.first_line = region.source.last_line = file_.u32(function + 0x20);
    }
    region.symbol = region.name.ends_with(']') ? region.name.substr(0, region.name.rfind(" [")) : region.name;
    region.category = placeholder_category(region.name);
    if (region.name.empty()) region.name = "[" + (region.module.empty() ? "unknown" : region.module) + "]";
    return known->second = profile_.intern(std::move(region));
  }

  DbFile file_;
  CallPathProfile& profile_;
  Meta meta_;
  std::vector<std::pair<std::uint32_t, DbFile::Array>> pending_;  ///< the bytes of a context's children
  std::map<std::tuple<std::uint64_t, std::uint64_t, FrameKind>, CallPathProfile::RegionIndex>
      region_of_fields_;
};

}  // namespace

Meta read_meta(const std::filesystem::path& file, CallPathProfile& profile) {
  return MetaReader(file, profile).read();
}

}  // namespace headroom::hpctoolkit
