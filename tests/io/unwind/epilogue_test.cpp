#include "io/unwind/epilogue.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "io/binary/elf_image.hpp"
#include "io/unwind/frame_table.hpp"

namespace headroom::unwind {
namespace {

/// The C library has compiled and hand-written code, and vector instructions of every encoding.
class LibcFunctions : public testing::Test {
 protected:
  static std::string path() {
    Dl_info found{};
    ::dladdr(reinterpret_cast<void*>(&::getpid), &found);
    return found.dli_fname;
  }

  /// Visits every instruction of each function that decodes to its very end. Returns the share of those.
  double for_each_instruction(const auto& visit) {
    double functions = 0, decoded = 0;
    for_each_frame_entry(table, std::nullopt, [&](const FrameEntry& entry) {
      const CopiedMemory code{entry.code_begin, libc.bytes_at(entry.code_begin)};
      std::uint64_t address = entry.code_begin;
      while (address < entry.code_begin + entry.code_bytes) {
        const auto instruction = read_x86_instruction(code, address);
        if (this_machine == Machine::x86_64 && !instruction) break;
        visit(entry, code, address);
        address += this_machine == Machine::x86_64 ? instruction->bytes : 4;
      }
      ++functions;
      if (address == entry.code_begin + entry.code_bytes) ++decoded;
    });
    return decoded / functions;
  }

  ElfImage libc{path()};
  CopiedMemory table{libc.section(".eh_frame").address, libc.section(".eh_frame").bytes};
};

TEST_F(LibcFunctions, EndWhereTheirLastInstructionDoes) {
  EXPECT_GT(for_each_instruction([](auto&&...) {}), 0.998);
}

TEST_F(LibcFunctions, HaveEpiloguesThatAgreeWithTheirTables) {
  double compared = 0, agreeing = 0;
  std::uint64_t count = 0;
  for_each_instruction([&](const FrameEntry& entry, const CopiedMemory& code, std::uint64_t address) {
    Rules listed, read;
    if (++count % 97 != 0 || !RuleInterpreter().find_rules(table, entry, address, listed) ||
        !EpilogueReader::find_rules(code, this_machine, address, read) ||
        read.cfa_register != listed.cfa_register)
      return;
    ++compared;
    if (read.cfa_offset == listed.cfa_offset) ++agreeing;
  });
  EXPECT_GT(compared, 1000);
  EXPECT_GT(agreeing / compared, 0.97);
}

}  // namespace
}  // namespace headroom::unwind
