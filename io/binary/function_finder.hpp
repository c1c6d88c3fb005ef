#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "analysis/code/loop.hpp"
#include "io/binary/decoder.hpp"
#include "io/binary/elf_image.hpp"

namespace headroom {

/// Infers functions from the code itself, where neither symbols nor unwind tables describe it. One ends where
/// control does not go on and no jump passes. So functions may be taken for one, but no loop is cut in two.
///
/// Only the code around an address is read, and the answers do not depend on the order of the questions.
class FunctionFinder {
 public:
  using NeverReturns = std::function<bool(std::uint64_t callee)>;

  /// `gaps` are the code to search, by address. The image holds all their bytes, and must outlive the finder.
  FunctionFinder(const ElfImage& image, std::vector<AddressRange> gaps, NeverReturns never_returns);

  /// With the padding after it.
  std::optional<AddressRange> function_at(std::uint64_t address);
  /// By address. Tells `report_progress` the share that is done.
  std::vector<AddressRange> all(const std::function<void(double)>& report_progress);

 private:
  /// The entries of the functions in one window of a gap, in order.
  const std::vector<std::uint64_t>& entries_in(const AddressRange& gap, std::uint64_t window_begin);

  const ElfImage& image_;
  std::unique_ptr<Decoder> decoder_;
  std::vector<AddressRange> gaps_;
  NeverReturns never_returns_;
  std::map<std::uint64_t, std::vector<std::uint64_t>> entries_of_window_;
};

}  // namespace headroom
