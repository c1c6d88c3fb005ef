#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "io/binary/elf_file.hpp"
#include "io/binary/elf_image.hpp"
#include "io/binary/function_finder.hpp"
#include "io/binary/unwind_tables.hpp"

namespace headroom {

/// Where the functions of a binary lie, from its symbols, its PLT and .eh_frame, and else from its code.
class FunctionIndex {
 public:
  /// `debug_image` may be `image` itself. Both must outlive the index.
  FunctionIndex(const ElfImage& image, const ElfImage& debug_image);

  std::optional<FunctionSymbol> function_at(std::uint64_t address) const;
  /// Quicker: without the functions that only the code tells.
  std::optional<FunctionSymbol> described_at(std::uint64_t address) const;
  /// By address, without PLT stubs. Tells `report_progress` the share that is done.
  std::vector<FunctionSymbol> all(const std::function<void(double)>& report_progress = {}) const;
  /// Static functions can share a name.
  std::vector<FunctionSymbol> named(std::string_view symbol) const;
  /// The name of the function whose address the loader writes into this slot of the GOT, or empty.
  std::string_view imported_through(std::uint64_t slot) const;

  const FrameEntry* frame_at(std::uint64_t address) const;
  /// The entry that the compiler wrote `distance` places after the one that holds `address`, or null.
  const FrameEntry* frame_near(std::uint64_t address, int distance) const;

 private:
  void give_sizes_to_labels();
  const CodeSymbol* symbol_at(std::uint64_t address) const;
  std::optional<FunctionSymbol> stub_at(const ElfSection& section, std::uint64_t address) const;
  std::vector<AddressRange> undescribed_code() const;
  FunctionFinder& finder() const;

  const ElfImage& image_;
  std::vector<CodeSymbol> symbols_;  ///< by address, one for each
  std::vector<FrameEntry> frames_;
  std::vector<const FrameEntry*> frames_by_address_;
  std::vector<ElfSection> stub_sections_;
  mutable std::vector<const CodeSymbol*> symbols_by_name_;
  mutable std::optional<std::map<std::uint64_t, LoadedPointer>> got_;
  mutable std::optional<FunctionFinder> finder_;
};

}  // namespace headroom
