#include "io/binary/debug_info.hpp"

#include <llvm/DebugInfo/DWARF/DWARFCompileUnit.h>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/Path.h>

#include <filesystem>
#include <map>
#include <set>

#include "io/binary/compile_unit.hpp"
#include "io/binary/dwarf_checks.hpp"
#include "io/binary/elf_image.hpp"
#include "io/binary/llvm_errors.hpp"

namespace headroom {

class DebugInfo::Dwarf {
 public:
  explicit Dwarf(const ElfImage& image) {
    if (image.section(".debug_info").bytes.empty() && image.section(".zdebug_info").bytes.empty()) return;
    object_ = value_or_empty(llvm::object::ObjectFile::createELFObjectFile({image.contents(), ""}));
    if (object_ && claims_plausible_sizes(*object_)) {
      context_ = llvm::DWARFContext::create(*object_, llvm::DWARFContext::ProcessDebugRelocations::Ignore,
                                            nullptr, "", llvm::consumeError, llvm::consumeError);
      if (!has_only_known_forms(*context_)) context_.reset();
    }
  }

  llvm::DWARFUnit* unit_at(std::uint64_t address) const {
    return context_ ? context_->getCompileUnitForCodeAddress(address) : nullptr;
  }

  InlineStack stack_at(std::uint64_t address) {
    llvm::DWARFUnit* unit = unit_at(address);
    const auto* lines = unit ? context_->getLineTableForUnit(unit) : nullptr;
    if (!lines) return {};
    InlineStack stack = scope_at(*unit, address);
    const std::uint32_t row = lines->lookupAddress({address, llvm::object::SectionedAddress::UndefSection});
    if (row != lines->UnknownRowIndex) {
      stack.back().file = file_name(*unit, lines->Rows[row].File);
      stack.back().line = lines->Rows[row].Line;
    }
    return stack;
  }

  SourcePlace declaration_at(std::uint64_t address) {
    const InlineStack stack = stack_at(address);
    if (stack.empty()) return {};
    llvm::DWARFUnit& unit = *unit_at(address);
    llvm::SmallVector<llvm::DWARFDie, 8> chain;
    unit.getInlinedChainForAddress(address, chain);
    // What the compiler made itself, such as the body of a parallel region, has no declaration.
    if (chain.empty() || chain.back().getDeclLine() == 0) return stack.front();
    const std::string path = chain.back().getDeclFile(absolute_path);
    return {stack.front().scope, stack.front().function,
            path.empty() ? stack.front().file : intern_path(path),
            static_cast<unsigned>(chain.back().getDeclLine())};
  }

 private:
  static constexpr auto absolute_path = llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath;

  std::string_view intern(std::string text) { return *texts_.insert(std::move(text)).first; }

  std::string_view intern_path(llvm::StringRef path) {
    llvm::SmallString<256> tidy = path;
    llvm::sys::path::remove_dots(tidy);
    return intern(tidy.str().str());
  }

  std::string_view file_name(llvm::DWARFUnit& unit, std::uint64_t index) {
    const auto [known, is_new] = file_names_.try_emplace({&unit, index});
    std::string path;
    if (is_new && context_->getLineTableForUnit(&unit)->getFileNameByIndex(index, unit.getCompilationDir(),
                                                                           absolute_path, path))
      known->second = intern_path(path);
    return known->second;
  }

  std::string_view function_name(const llvm::DWARFDie& scope) {
    const char* name = scope.getSubroutineName(llvm::DINameKind::LinkageName);
    const auto [known, is_new] = function_names_.try_emplace(name);
    if (is_new && name) known->second = intern(demangle(name));
    return known->second;
  }

  /// The stack without the file and line of its last place.
  const InlineStack& scope_at(llvm::DWARFUnit& unit, std::uint64_t address) {
    llvm::SmallVector<llvm::DWARFDie, 8> chain;
    unit.getInlinedChainForAddress(address, chain);
    static const InlineStack outside_functions(1);
    if (chain.empty()) return outside_functions;
    InlineStack& stack = scopes_[chain.front().getDebugInfoEntry()];
    if (!stack.empty()) return stack;
    for (const llvm::DWARFDie& scope : llvm::reverse(chain)) {
      if (!stack.empty()) {
        stack.back().file =
            file_name(unit, llvm::dwarf::toUnsigned(scope.find(llvm::dwarf::DW_AT_call_file), 0));
        stack.back().line =
            static_cast<unsigned>(llvm::dwarf::toUnsigned(scope.find(llvm::dwarf::DW_AT_call_line), 0));
      }
      stack.push_back({scope.getOffset(), function_name(scope)});
    }
    return stack;
  }

  std::unique_ptr<llvm::object::ObjectFile> object_;
  std::unique_ptr<llvm::DWARFContext> context_;
  std::set<std::string> texts_;
  std::map<std::pair<const llvm::DWARFUnit*, std::uint64_t>, std::string_view> file_names_;
  std::map<const char*, std::string_view> function_names_;
  std::map<const llvm::DWARFDebugInfoEntry*, InlineStack> scopes_;
};

DebugInfo::DebugInfo(const ElfFile& file)
    : file_(file), dwarf_(std::make_unique<Dwarf>(file.debug_image())) {}
DebugInfo::~DebugInfo() = default;

InlineStack DebugInfo::stack_at(std::uint64_t address) { return dwarf_->stack_at(address); }

SourcePlace DebugInfo::declaration_at(std::uint64_t address) { return dwarf_->declaration_at(address); }

CompileUnit DebugInfo::unit_at(std::uint64_t address) {
  CompileUnit result;
  if (llvm::DWARFUnit* unit = dwarf_->unit_at(address)) {
    const llvm::DWARFDie root = unit->getNonSkeletonUnitDIE();
    const auto text_of = [&](llvm::dwarf::Attribute attribute) {
      return llvm::dwarf::toStringRef(root.find(attribute));
    };
    result = unit_from_producer(text_of(llvm::dwarf::DW_AT_producer));
    result.has_debug_info = true;
    // Link-time optimisation names its units <artificial>.
    if (const llvm::StringRef name = text_of(llvm::dwarf::DW_AT_name);
        name.empty() || name.starts_with("<")) {
      result.file = declaration_at(address).file;
    } else {
      const char* folder = unit->getCompilationDir();
      result.file = (std::filesystem::path(folder ? folder : "") / name.str()).lexically_normal();
    }
  }
  complete_from_sections(result, file_.image().section(".GCC.command.line").bytes,
                         file_.image().section(".comment").bytes);
  return result;
}

}  // namespace headroom
