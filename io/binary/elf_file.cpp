#include "io/binary/elf_file.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/CRC.h>
#include <llvm/Support/DataExtractor.h>

#include <cstdlib>

#include "analysis/model/error.hpp"
#include "io/binary/elf_image.hpp"
#include "io/binary/function_index.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

/// The content of .gnu_debuglink.
struct DebugLink {
  fs::path name;
  std::uint32_t checksum = 0;
};

DebugLink debug_link_of(const ElfImage& image) {
  const llvm::DataExtractor data(image.section(".gnu_debuglink").bytes, image.is_little_endian(), 0);
  std::uint64_t offset = 0;
  const fs::path name = data.getCStrRef(&offset).str();
  offset = llvm::alignTo(offset, 4);
  return {name.filename(), data.getU32(&offset)};
}

/// The places in which gdb looks.
std::vector<fs::path> debug_file_candidates(const fs::path& binary, const ElfImage& image) {
  const fs::path system_folder = "/usr/lib/debug";
  std::vector<fs::path> candidates;
  if (const std::string& id = image.build_id(); id.size() > 2)
    candidates.push_back(system_folder / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug"));
  if (const fs::path name = debug_link_of(image).name; !name.empty()) {
    std::error_code ignored;
    const fs::path folder = fs::canonical(binary, ignored).parent_path();
    for (const fs::path& place : {folder, folder / ".debug", system_folder / folder.relative_path()})
      candidates.push_back(place / name);
  }
  return candidates;
}

bool is_debug_file_of(const fs::path& candidate, const ElfImage& image) {
  try {
    const ElfImage debug(candidate);
    if (!image.build_id().empty()) return debug.build_id() == image.build_id();
    return llvm::crc32(llvm::arrayRefFromStringRef(debug.contents())) == debug_link_of(image).checksum;
  } catch (const InputError&) {
    return false;
  }
}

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

ElfFile::ElfFile(const fs::path& path, const fs::path& debug_file)
    : image_(std::make_unique<ElfImage>(path)),
      debug_image_(debug_file.empty() ? nullptr : std::make_unique<ElfImage>(debug_file)) {}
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

const FunctionIndex& ElfFile::functions() const {
  if (!functions_) functions_ = std::make_unique<FunctionIndex>(image(), debug_image());
  return *functions_;
}

fs::path find_debug_file(const fs::path& binary) {
  const ElfImage image(binary);
  for (const fs::path& candidate : debug_file_candidates(binary, image)) {
    std::error_code ignored;
    if (!fs::is_regular_file(candidate, ignored) || fs::equivalent(candidate, binary, ignored)) continue;
    if (is_debug_file_of(candidate, image)) return candidate;
  }
  return {};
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
