#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/code/instruction.hpp"
#include "io/binary/decoder.hpp"
#include "io/binary/disassembly.hpp"
#include "io/binary/elf_file.hpp"
#include "io/binary/elf_image.hpp"

namespace headroom {

/// Reads whole functions out of a binary, which must outlive it. Of an unsupported architecture it reads
/// nothing.
class CodeReader {
 public:
  explicit CodeReader(const ElfFile& file);

  /// For the cold part of a function, which the compiler has moved away, the function's entry; for anything
  /// else, `begin`.
  std::uint64_t owner_of(std::uint64_t begin);
  /// The function that begins at `entry`, with its cold parts. Empty if none begins there. `cases` are known
  /// targets of its indirect jumps. Calls that cannot return have Flow::stop.
  Disassembly function_at(std::uint64_t entry, const std::vector<std::uint64_t>& cases = {});

  /// Its symbol; empty if unknown.
  std::string callee_of(const Instruction& call) const;
  std::string text_at(std::uint64_t address);
  /// The unsigned number that the loaded program holds at `address`.
  std::optional<std::uint64_t> number_at(std::uint64_t address, unsigned bytes);

 private:
  std::string_view code_of(const FunctionSymbol& part) const;
  /// `starts` are entries other than its first byte; those outside it do not count.
  Disassembly read(const FunctionSymbol& part, std::vector<std::uint64_t> starts, bool in_full);
  Disassembly read_flow(const FunctionSymbol& part) { return read(part, {}, false); }
  bool jumps_into(const FunctionSymbol& from, std::uint64_t begin, std::uint64_t end);
  std::optional<FunctionSymbol> written_before(const FunctionSymbol& part) const;
  std::uint64_t owner_of_named(const FunctionSymbol& part);
  std::uint64_t owner_of_unnamed(const FunctionSymbol& part);
  void add_cold_part(const FunctionSymbol& part, const std::vector<std::uint64_t>& starts, Disassembly& code);
  void classify_call(Instruction& call);
  bool can_return(std::uint64_t entry, int tail_calls_left);

  const ElfFile& file_;
  std::unique_ptr<Decoder> decoder_;
  std::map<std::uint64_t, std::uint64_t> owners_;
  std::map<std::pair<std::uint64_t, int>, bool> can_return_;
  std::optional<std::map<std::uint64_t, LoadedPointer>> loaded_pointers_;
};

}  // namespace headroom
