#include "io/binary/elf_file.hpp"

#include <llvm/Demangle/Demangle.h>

#include <cstdlib>

#include "analysis/base/error.hpp"
#include "io/binary/dwarf_sections.hpp"
#include "io/binary/elf_image.hpp"
#include "io/binary/function_index.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

std::string demangle_cpp(const std::string& name) {
  // The demangler takes a stack frame for each level of a type, and has no limit of its own.
  constexpr std::size_t longest_symbol = 16 << 10;
  if (name.size() > longest_symbol) return name;
  llvm::ItaniumPartialDemangler demangler;
  const bool has_failed = demangler.partialDemangle(name.c_str());
  if (has_failed) return name;
  const std::unique_ptr<char, decltype(&std::free)> text(demangler.isFunction()
                                                             ? demangler.getFunctionName(nullptr, nullptr)
                                                             : demangler.finishDemangle(nullptr, nullptr),
                                                         &std::free);
  return text ? text.get() : name;
}

}  // namespace

ElfFile::ElfFile(const fs::path& path, DebugFiles debug_files)
    : ElfFile(ElfImage(path), std::move(debug_files), nullptr, nullptr) {}

ElfFile::ElfFile(ElfImage image, DebugFiles debug_files, std::unique_ptr<ElfImage> separate,
                 std::unique_ptr<ElfImage> supplement)
    : image_(std::make_unique<ElfImage>(std::move(image))),
      debug_files_(std::move(debug_files)),
      debug_image_(std::move(separate)),
      supplement_image_(std::move(supplement)) {
  if (!debug_files_.separate.empty()) {
    if (!debug_image_) debug_image_ = std::make_unique<ElfImage>(debug_files_.separate);
    return;
  }
  try {
    if (std::optional<ElfImage> embedded = image_->embedded_image())
      debug_image_ = std::make_unique<ElfImage>(std::move(*embedded));
  } catch (const InputError& error) {
    if (debug_files_.problem.empty()) debug_files_.problem = error.what();
  }
}

ElfFile::ElfFile(ElfFile&&) noexcept = default;
ElfFile& ElfFile::operator=(ElfFile&&) noexcept = default;
ElfFile::~ElfFile() = default;

const std::string& ElfFile::build_id() const { return image_->build_id(); }

std::string ElfFile::architecture() const { return image_->architecture(); }

bool ElfFile::is_executable() const { return image_->is_executable(); }

std::optional<std::uint64_t> ElfFile::address_of_offset(std::uint64_t file_offset) const {
  for (const ElfSegment& segment : image_->segments()) {
    const std::uint64_t skipped = file_offset - segment.file_offset;
    if (skipped < segment.file_size) return segment.address + skipped;
  }
  return std::nullopt;
}

std::optional<FunctionSymbol> ElfFile::function_at(std::uint64_t address) const {
  return functions().function_at(address);
}

const ElfImage& ElfFile::dwarf_image() const {
  return !has_dwarf(image()) && has_dwarf(debug_image()) ? debug_image() : image();
}

const ElfImage& ElfFile::supplement_image() const {
  if (!supplement_image_) supplement_image_ = std::make_unique<ElfImage>(debug_files_.supplement);
  return *supplement_image_;
}

const FunctionIndex& ElfFile::functions() const {
  if (!functions_) functions_ = std::make_unique<FunctionIndex>(image(), debug_image());
  return *functions_;
}

std::string demangle(const std::string& symbol) {
  const std::string name = symbol.substr(0, symbol.find_first_of(".@"));
  const std::string suffix = symbol.substr(name.size());
  if (name.starts_with("_Z")) return demangle_cpp(name) + suffix;
  constexpr std::string_view module_mark = "_MOD_";
  if (const std::size_t mark = name.find(module_mark, 2); name.starts_with("__") && mark != std::string::npos)
    return name.substr(2, mark - 2) + "::" + name.substr(mark + module_mark.size()) + suffix;
  return symbol;
}

}  // namespace headroom
