#include "io/binary/debug_info.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "analysis/base/error.hpp"
#include "io/binary/compile_unit.hpp"
#include "io/binary/dwarf_lines.hpp"
#include "io/binary/split_dwarf.hpp"
#include "io/file/privacy.hpp"

namespace headroom {

constexpr std::size_t no_owner = SIZE_MAX;

/// Which of several numbered things each address belongs to. A later range hides an earlier one.
class AddressOwners {
 public:
  void assign(const AddressRange& range, std::size_t owner) {
    const std::size_t after = at(range.end);
    from_.erase(from_.lower_bound(range.begin), from_.upper_bound(range.end));
    from_.insert({{range.begin, owner}, {range.end, after}});
  }

  std::size_t at(std::uint64_t address) const {
    const auto next = from_.upper_bound(address);
    return next == from_.begin() ? no_owner : std::prev(next)->second;
  }

 private:
  std::map<std::uint64_t, std::size_t> from_;
};

/// What the entries of a function say about it, wherever they lie.
struct DwarfDeclaration {
  std::string_view symbol;
  std::string_view name;
  DwarfUnit::Reference first;            ///< the entry to which the others lead
  const DwarfUnit* file_unit = nullptr;  ///< whose line table numbers `file`
  std::uint64_t file = 0;
  unsigned line = 0;
};

/// The code of a function, or one inlined copy of it.
struct CodeScope {
  std::size_t caller = no_owner;
  std::uint64_t offset = 0;
  std::uint64_t call_file = 0;
  unsigned call_line = 0;
  DwarfDeclaration declaration;
};

/// All that is used of one unit. It is read and checked at once, so that no answer depends on earlier ones.
struct UnitContents {
  CompileUnit compiled;
  std::string_view name;
  std::string_view folder;
  SplitUnit split;

  const LineTable* lines = nullptr;
  std::vector<LineSequence> sequences;
  AddressOwners sequence_at;
  std::vector<CodeScope> scopes;
  AddressOwners scope_at;

  std::map<std::uint64_t, std::string_view> paths;  ///< by file number
  std::map<std::size_t, InlineStack> stacks;        ///< by scope, without the last file and line
};

namespace {

bool can_have_members(const DwarfEntry& entry) {
  return entry.tag == dw::DW_TAG_class_type || entry.tag == dw::DW_TAG_structure_type ||
         entry.tag == dw::DW_TAG_union_type || entry.tag == dw::DW_TAG_module;
}

/// Empty if absent. DWARF has no checksums, but few overwritten names are still text.
std::string_view checked_name(const DwarfUnit& unit, const DwarfEntry& entry, std::uint16_t attribute) {
  const std::string_view name = unit.text_of(entry, attribute);
  const auto is_text = [](unsigned char byte) {
    return byte >= ' ' ? byte < 0xf8 : byte == '\t' || byte == '\n';
  };
  const DwarfValue* value = entry.find(attribute);
  const bool may_be_empty = !value || attribute == dw::DW_AT_name;
  if (name.empty() ? may_be_empty : std::ranges::all_of(name, is_text)) return name;
  const bool is_shared = value->form == dw::DW_FORM_strp_sup || value->form == dw::DW_FORM_GNU_strp_alt;
  const ElfImage* image = (is_shared ? unit.file->supplement() : *unit.file).sections().info.image;
  throw DwarfError(damage_message(*image, "a name is not text"), image);
}

/// The entry of some code leads to that of its definition, and that to its declaration in a class.
DwarfDeclaration declaration_of(const DwarfUnit* unit, DwarfEntry entry) {
  constexpr int most_links = 16;
  DwarfDeclaration found;
  for (int links = 0;; ++links) {
    if (found.symbol.empty()) found.symbol = checked_name(*unit, entry, dw::DW_AT_linkage_name);
    if (found.symbol.empty()) found.symbol = unit->text_of(entry, dw::DW_AT_MIPS_linkage_name);
    if (found.name.empty()) found.name = checked_name(*unit, entry, dw::DW_AT_name);
    if (found.line == 0) found.line = static_cast<unsigned>(entry.number(dw::DW_AT_decl_line));
    if (const DwarfValue* file = entry.find(dw::DW_AT_decl_file); file && !found.file_unit) {
      found.file_unit = unit->file->skeleton() ? unit->file->skeleton() : unit;
      found.file = file->number;
    }
    DwarfUnit::Reference next = unit->reference_of(entry, dw::DW_AT_abstract_origin);
    if (!next.unit) next = unit->reference_of(entry, dw::DW_AT_specification);
    if (!next.unit) break;
    unit = next.unit;
    DwarfCursor cursor = unit->cursor_at(next.offset);
    if (links == most_links) cursor.fail("references lead in a circle");
    unit->read_entry(cursor, entry);
    if (entry.tag == 0) cursor.fail("a function refers to no entry");
  }
  found.first = {unit, entry.offset};
  return found;
}

}  // namespace

class DebugInfo::Dwarf {
 public:
  explicit Dwarf(const ElfFile& binary) : binary_(binary), split_units_(binary) {
    const ElfImage& image = binary.dwarf_image();
    if (!has_dwarf(image)) problem_ = binary.debug_files().problem;
    if (image.is_damaged())
      problem_ = damage_message(image, "it is cut short, or its table of sections is wrong");
    attempt(problem_, [&] { file_.emplace(DwarfSections(image)); });
    if (!file_) return;
    if (problem_.empty()) problem_ = file_->damage();
    if (problem_.empty() && has_dwarf(image) && file_->sections().info.bytes.empty())
      problem_ = damage_message(image, "it has no units");
    open_supplement();
    index_units();
  }

  /// Why code that lies in no unit may have had one; empty if nothing suggests that.
  const std::string& problem() const { return problem_; }

  UnitContents* unit_at(std::uint64_t address) {
    std::size_t index = unit_at_.at(address);
    if (index == no_owner && file_ && !file_->units().empty()) index = unit_by_lines(address);
    return index == no_owner ? nullptr : &contents_of(index);
  }

  InlineStack stack_at(std::uint64_t address) {
    UnitContents* unit = unit_at(address);
    if (!unit || !unit->lines) return {};
    InlineStack stack = stack_of(*unit, unit->scope_at.at(address));
    if (const std::size_t sequence = unit->sequence_at.at(address); sequence != no_owner) {
      const DwarfLine& row =
          std::ranges::upper_bound(unit->sequences[sequence].rows, address, {}, &DwarfLine::address)[-1];
      stack.back().file = path_of(*unit, row.file);
      stack.back().line = row.line;
    }
    return stack;
  }

  SourcePlace declaration_at(std::uint64_t address) {
    const InlineStack stack = stack_at(address);
    if (stack.empty()) return {};
    SourcePlace place = stack.front();
    // What the compiler made itself, such as the body of a parallel region, has no declaration.
    if (place.declared_line == 0) return place;
    place.line = place.declared_line;
    if (!place.declared_file.empty()) place.file = place.declared_file;
    return place;
  }

 private:
  /// A function that a class or a module declares.
  struct Member {
    std::uint64_t offset = 0;
    DwarfValue owner_name;
  };

  /// Keeps the first problem. A wrong reference of `referrer` looks like damage to the file that it leads to.
  static void attempt(std::string& problem, const auto& read, const ElfImage* referrer = nullptr) {
    try {
      read();
    } catch (const DwarfError& error) {
      if (!problem.empty()) return;
      problem = error.what();
      if (referrer && error.damaged() && error.damaged() != referrer)
        problem += fmt::format(", and {}, which led there", referrer->path().string());
    }
  }

  /// For code that it has discarded, a linker leaves an address of 0, 1, or -1.
  bool is_linked(const AddressRange& range) const {
    return range.begin > 1 && range.begin < range.end &&
           std::ranges::any_of(
               binary_.image().segments(),
               [&](const ElfSegment& segment) {
                 return segment.is_code && range.begin - segment.address < segment.file_size;
               });
  }

  void open_supplement() {
    const DebugFiles& files = binary_.debug_files();
    std::string problem = files.problem;
    try {
      if (!files.supplement.empty())
        attempt(problem, [&] { supplement_.emplace(DwarfSections(binary_.supplement_image())); });
    } catch (const InputError& error) {
      problem = error.what();
    }
    file_->set_supplement(supplement_ ? &*supplement_ : nullptr, problem);
  }

  void index_units() {
    std::uint64_t steps_left = file_->most_steps();
    // Several units can claim an inline function of which the linker kept the first copy.
    for (std::size_t index = file_->units().size(); index-- > 0;) {
      const DwarfUnit& unit = file_->units()[index];
      if (unit.root.tag == dw::DW_TAG_partial_unit) continue;
      attempt(problem_, [&] {
        for (const AddressRange& range : unit.ranges_of(unit.root, steps_left))
          if (is_linked(range)) unit_at_.assign(range, index);
      });
    }
  }

  /// Null if the unit has none.
  const LineTable* lines_of(const DwarfUnit& unit) {
    const DwarfValue* offset = unit.root.find(dw::DW_AT_stmt_list);
    return offset ? &line_tables_.try_emplace({unit.file, offset->number}, unit).first->second : nullptr;
  }

  std::vector<LineSequence> linked_sequences(const LineTable& lines) const {
    std::vector<LineSequence> sequences = lines.read_sequences();
    std::erase_if(sequences,
                  [&](const LineSequence& each) { return !is_linked({each.rows[0].address, each.end}); });
    return sequences;
  }

  /// The ranges of a unit can be absent or damaged, and its line table still know its code.
  std::size_t unit_by_lines(std::uint64_t address) {
    // Nearly every program runs such code, which is not worth reading all tables for.
    const std::optional<FunctionSymbol> function = binary_.function_at(address);
    if (function && (function->symbol == "_start" || function->symbol.ends_with("@plt"))) return no_owner;
    if (unit_by_lines_) return unit_by_lines_->at(address);
    unit_by_lines_.emplace();
    std::set<std::uint64_t> tables;
    std::uint64_t bytes_left = file_->sections().line.bytes.size();
    for (std::size_t index = 0; index < file_->units().size(); ++index) {
      const DwarfUnit& unit = file_->units()[index];
      const DwarfValue* table = unit.root.find(dw::DW_AT_stmt_list);
      if (!table || unit.root.tag == dw::DW_TAG_partial_unit || !tables.insert(table->number).second)
        continue;
      std::string told_for_its_own_code;
      attempt(told_for_its_own_code, [&] {
        DwarfCursor cursor(file_->sections().line, table->number);
        cursor.enter_table();
        if (cursor.left() > bytes_left) cursor.fail("line tables overlap");
        bytes_left -= cursor.left();
        for (const LineSequence& sequence : linked_sequences(LineTable(unit)))
          unit_by_lines_->assign({sequence.rows[0].address, sequence.end}, index);
      });
    }
    return unit_by_lines_->at(address);
  }

  UnitContents& contents_of(std::size_t index) {
    const auto [known, is_new] = contents_.try_emplace(index);
    UnitContents& contents = known->second;
    if (!is_new) return contents;
    const DwarfUnit& linked = file_->units()[index];
    std::string problem;
    const ElfImage* image = &binary_.dwarf_image();
    attempt(problem, [&] { contents.folder = linked.text_of(linked.root, dw::DW_AT_comp_dir); }, image);
    if (is_skeleton(linked)) attempt(problem, [&] { contents.split = split_units_.find(linked); });
    if (contents.split.image) privacy_of_inputs().add(contents.split.image->path());
    const DwarfUnit& full = contents.split.unit ? *contents.split.unit : linked;
    const ElfImage* full_image = full.file->sections().info.image;
    attempt(problem, [&] { contents.name = full.text_of(full.root, dw::DW_AT_name); }, full_image);
    attempt(
        problem,
        [&] {
          contents.compiled = unit_from_producer(checked_name(full, full.root, dw::DW_AT_producer),
                                                 full.text_of(full.root, intel_flags_attribute));
        },
        full_image);
    attempt(problem, [&] { read_lines(linked, contents); }, image);
    attempt(problem, [&] { read_scopes(full, contents); }, full_image);
    if (problem.empty() && !contents.scopes.empty() && contents.sequences.empty())
      problem = damage_message(*image, "a unit has functions, but no lines");
    contents.compiled.has_debug_info = true;
    contents.compiled.problem = problem;
    return contents;
  }

  void read_lines(const DwarfUnit& unit, UnitContents& contents) {
    const LineTable* lines = lines_of(unit);
    if (!lines) return;
    contents.sequences = linked_sequences(*lines);
    for (std::size_t index = contents.sequences.size(); index-- > 0;) {
      const LineSequence& sequence = contents.sequences[index];
      contents.sequence_at.assign({sequence.rows[0].address, sequence.end}, index);
    }
    contents.lines = lines;
  }

  /// Calls `visit(entry, depth)`, and notes the unit's members on the way.
  void for_each_entry(const DwarfUnit& unit, const auto& visit) {
    constexpr std::size_t deepest_nesting = 4096;
    constexpr std::uint64_t most_padding_bytes = 8;
    std::vector<Member>& members = members_[&unit] = {};
    std::vector<DwarfValue> open;  // the names of the entries above this one, if they can have members
    DwarfCursor cursor = unit.cursor_at(unit.root.offset);
    DwarfEntry entry;
    do {
      unit.read_entry(cursor, entry);
      if (entry.tag == 0) {
        open.pop_back();
        continue;
      }
      if (entry.tag == dw::DW_TAG_subprogram && open.back().form != 0)
        members.push_back({entry.offset, open.back()});
      visit(entry, open.size());
      if (!entry.has_children) continue;
      const DwarfValue* name = can_have_members(entry) ? entry.find(dw::DW_AT_name) : nullptr;
      open.push_back(name ? *name : DwarfValue{});
      if (open.size() > deepest_nesting) cursor.fail("entries are nested too deeply");
    } while (!open.empty() && cursor.left() > 0);
    if (cursor.left() > most_padding_bytes) cursor.fail("the entries end before their unit");
  }

  /// After damage, no scope of the unit is trusted.
  void read_scopes(const DwarfUnit& unit, UnitContents& contents) {
    std::vector<CodeScope> scopes;
    AddressOwners scope_at;
    std::uint64_t steps_left = unit.file->most_steps();
    std::vector<std::size_t> open{no_owner};  // by depth, the scope that an entry is in
    for_each_entry(unit, [&](const DwarfEntry& entry, std::size_t depth) {
      std::size_t scope = open[depth];
      const bool is_inlined = entry.tag == dw::DW_TAG_inlined_subroutine;
      if (is_inlined || entry.tag == dw::DW_TAG_subprogram) {
        const std::size_t caller = is_inlined ? scope : no_owner;
        std::vector<AddressRange> ranges;
        if (!is_inlined || caller != no_owner) ranges = unit.ranges_of(entry, steps_left);
        std::erase_if(ranges, [&](const AddressRange& range) { return !is_linked(range); });
        // A copy without ranges can still hold others.
        scope = ranges.empty() && (caller == no_owner || !entry.has_children) ? no_owner : scopes.size();
        for (const AddressRange& range : ranges) scope_at.assign(range, scope);
        if (scope != no_owner) scopes.push_back(checked_scope(unit, entry, caller, contents));
      }
      if (!entry.has_children) return;
      open.resize(depth + 2);
      open.back() = scope;
    });
    contents.scopes = std::move(scopes);
    contents.scope_at = std::move(scope_at);
  }

  CodeScope checked_scope(const DwarfUnit& unit, const DwarfEntry& entry, std::size_t caller,
                          const UnitContents& contents) {
    const CodeScope scope{caller, entry.offset, entry.number(dw::DW_AT_call_file),
                          static_cast<unsigned>(entry.number(dw::DW_AT_call_line)),
                          declaration_of(&unit, entry)};
    if (caller != no_owner && contents.lines) contents.lines->check_file(scope.call_file);
    const DwarfUnit* file_unit = scope.declaration.file_unit;
    if (const LineTable* lines = file_unit ? lines_of(*file_unit) : nullptr) {
      lines->check_file(scope.declaration.file);
      file_unit->text_of(file_unit->root, dw::DW_AT_comp_dir);
    }
    return scope;
  }

  /// Empty if unknown. checked_scope() has made sure that it can be read.
  std::string_view declared_path(const DwarfDeclaration& declaration, UnitContents& user) {
    const DwarfUnit* unit = declaration.file_unit;
    const LineTable* lines = unit ? lines_of(*unit) : nullptr;
    if (!lines) return {};
    if (lines == user.lines) return path_of(user, declaration.file);
    const std::string_view folder = unit->text_of(unit->root, dw::DW_AT_comp_dir);
    return intern(lines->path_of(declaration.file, folder.empty() ? user.folder : folder));
  }

  /// The name of the class or module that declares a function; empty if none does, or if it cannot be read.
  std::string_view owner_of(const DwarfUnit::Reference& function) {
    const DwarfUnit& unit = *function.unit;
    std::string_view name;
    std::string no_loss;
    if (!members_.contains(&unit))
      attempt(no_loss, [&] { for_each_entry(unit, [](const DwarfEntry&, std::size_t) {}); });
    const std::vector<Member>& members = members_[&unit];
    const auto member = std::ranges::lower_bound(members, function.offset, {}, &Member::offset);
    if (member != members.end() && member->offset == function.offset)
      attempt(no_loss, [&] { name = unit.text_of(member->owner_name, unit.file->sections().info); });
    return name;
  }

  std::string_view intern(std::string text) { return *texts_.insert(std::move(text)).first; }

  std::string_view path_of(UnitContents& unit, std::uint64_t file) {
    const auto [known, is_new] = unit.paths.try_emplace(file);
    if (is_new) known->second = intern(unit.lines->path_of(file, unit.folder));
    return known->second;
  }

  std::string_view function_name(std::string_view symbol) {
    const auto [known, is_new] = function_names_.try_emplace(symbol.data());
    if (is_new) known->second = intern(demangle(std::string(symbol)));
    return known->second;
  }

  const InlineStack& stack_of(UnitContents& unit, std::size_t innermost) {
    InlineStack& stack = unit.stacks[innermost];
    if (!stack.empty()) return stack;
    SourcePlace call;
    for (std::size_t index = innermost; index != no_owner; index = unit.scopes[index].caller) {
      const CodeScope& scope = unit.scopes[index];
      const DwarfDeclaration& declared = scope.declaration;
      stack.push_back({scope.offset, function_name(declared.symbol.empty() ? declared.name : declared.symbol),
                       call.file, call.line, declared.symbol, owner_of(declared.first),
                       declared_path(declared, unit), declared.line});
      if (scope.caller != no_owner) call = {.file = path_of(unit, scope.call_file), .line = scope.call_line};
    }
    std::ranges::reverse(stack);
    if (stack.empty()) stack.emplace_back();
    return stack;
  }

  /// DW_AT_INTEL_comp_flags.
  static constexpr std::uint16_t intel_flags_attribute = 0x3b01;

  const ElfFile& binary_;
  std::string problem_;
  std::optional<DwarfFile> supplement_;
  std::optional<DwarfFile> file_;
  SplitUnitFinder split_units_;

  AddressOwners unit_at_;
  std::optional<AddressOwners> unit_by_lines_;

  std::map<std::pair<const DwarfFile*, std::uint64_t>, LineTable> line_tables_;
  std::map<std::size_t, UnitContents> contents_;
  std::map<const DwarfUnit*, std::vector<Member>> members_;
  std::set<std::string> texts_;
  std::unordered_map<const char*, std::string_view> function_names_;
};

DebugInfo::DebugInfo(const ElfFile& file) : file_(file) {}
DebugInfo::~DebugInfo() = default;

DebugInfo::Dwarf& DebugInfo::dwarf() {
  if (!dwarf_) dwarf_ = std::make_unique<Dwarf>(file_);
  return *dwarf_;
}

InlineStack DebugInfo::stack_at(std::uint64_t address) { return dwarf().stack_at(address); }

SourcePlace DebugInfo::declaration_at(std::uint64_t address) { return dwarf().declaration_at(address); }

CompileUnit DebugInfo::unit_at(std::uint64_t address) {
  CompileUnit result{.has_debug_info = !dwarf().problem().empty(), .problem = dwarf().problem()};
  if (const UnitContents* unit = dwarf().unit_at(address)) {
    result = unit->compiled;
    // Link-time optimisation names its units <artificial>.
    if (unit->name.empty() || unit->name.starts_with('<'))
      result.file = declaration_at(address).file;
    else
      result.file = (std::filesystem::path(unit->folder) / unit->name).lexically_normal();
  }
  complete_from_sections(result, file_.image().section(".GCC.command.line").bytes,
                         file_.image().section(".comment").bytes);
  return result;
}

}  // namespace headroom
