#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "analysis/code/debug_files.hpp"

namespace headroom {

class ElfImage;
class FunctionIndex;

struct FunctionSymbol {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;  ///< exclusive
  std::string symbol;     ///< mangled; empty if only .eh_frame tells the bounds
};

/// A program or library, mapped into memory; each part is read when it is first needed.
/// Addresses are ELF virtual addresses.
class ElfFile {
 public:
  /// Throws InputError for a file that is not ELF.
  explicit ElfFile(const std::filesystem::path& path, DebugFiles debug_files = {});
  /// Of files that are open already. Debug files that are null are opened if `debug_files` names them.
  ElfFile(ElfImage image, DebugFiles debug_files, std::unique_ptr<ElfImage> separate,
          std::unique_ptr<ElfImage> supplement);
  ElfFile(ElfFile&&) noexcept;
  ElfFile& operator=(ElfFile&&) noexcept;
  ~ElfFile();

  /// Lower-case hex; empty if there is none.
  const std::string& build_id() const;
  /// "x86_64", "aarch64", or another name.
  std::string architecture() const;
  /// A program, position-independent or not. A library that can also be run, like libc.so.6, is a library.
  bool is_executable() const;
  std::optional<std::uint64_t> address_of_offset(std::uint64_t file_offset) const;
  /// Of several names for one function, the one that `perf report` shows. PLT stubs are NAME@plt.
  std::optional<FunctionSymbol> function_at(std::uint64_t address) const;
  const DebugFiles& debug_files() const { return debug_files_; }

  // For the other readers in this folder.
  const ElfImage& image() const { return *image_; }
  /// The separate debug file, or else MiniDebugInfo, or else the binary.
  const ElfImage& debug_image() const { return debug_image_ ? *debug_image_ : *image_; }
  /// Whichever of the two holds the DWARF.
  const ElfImage& dwarf_image() const;
  /// Throws an InputError if it cannot be opened.
  const ElfImage& supplement_image() const;
  const FunctionIndex& functions() const;

 private:
  std::unique_ptr<ElfImage> image_;
  DebugFiles debug_files_;
  std::unique_ptr<ElfImage> debug_image_;
  mutable std::unique_ptr<ElfImage> supplement_image_;
  mutable std::unique_ptr<FunctionIndex> functions_;
};

/// The qualified name without parameters. Suffixes that the compiler gave to outlined or cloned parts
/// (._omp_fn.0, .constprop.1, .cold) stay, and gfortran's __module_MOD_name becomes module::name.
std::string demangle(const std::string& symbol);

}  // namespace headroom
