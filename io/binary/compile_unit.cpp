#include "io/binary/compile_unit.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include <algorithm>
#include <set>

namespace headroom {
namespace {

std::vector<llvm::StringRef> pieces_of(llvm::StringRef text, llvm::StringRef separators) {
  llvm::SmallVector<llvm::StringRef> pieces;
  llvm::SplitString(text, pieces, separators);
  return {pieces.begin(), pieces.end()};
}

std::vector<llvm::StringRef> section_entries(llvm::StringRef section) {
  return pieces_of(section, {"\0", 1});
}

void append_word(std::string& text, llvm::StringRef word) {
  text.append(text.empty() ? "" : " ").append(word);
}

/// Before version 11, GCC records each word of a command line as an entry of its own.
std::vector<std::string> recorded_commands(llvm::StringRef section) {
  const std::vector<llvm::StringRef> entries = section_entries(section);
  if (std::ranges::any_of(entries, [](llvm::StringRef entry) { return entry.starts_with("-"); }))
    return {llvm::join(entries, " ")};
  return {entries.begin(), entries.end()};
}

bool names_file(llvm::StringRef command, llvm::StringRef file) {
  return !file.empty() && std::ranges::any_of(pieces_of(command, " "), [&](llvm::StringRef word) {
    return llvm::sys::path::filename(word) == llvm::sys::path::filename(file);
  });
}

std::string agreed(const std::set<std::string>& values) { return values.size() == 1 ? *values.begin() : ""; }

}  // namespace

CompileUnit unit_from_producer(std::string_view producer, std::string_view arguments) {
  static const std::set<llvm::StringRef> with_file{"-o", "-MF", "-MT", "-MQ", "-dumpdir", "-dumpbase", "-x"};
  static const std::set<llvm::StringRef> with_value{"-D",      "-U",      "-I",      "-isystem",  "-include",
                                                    "--param", "-mllvm",  "-Xclang", "-fp-model", "-arch",
                                                    "-align",  "-assume", "-check",  "-debug"};
  // Intel's -x also names an instruction set.
  static const std::set<llvm::StringRef> languages{"c", "c++", "none", "assembler", "assembler-with-cpp"};
  const bool is_intel = llvm::StringRef(producer).contains("Intel");
  std::vector<llvm::StringRef> words = pieces_of(producer, " \t\n");
  // Clang follows its version with the path by which it was started.
  const auto name_end = std::ranges::find_if(
      words, [](llvm::StringRef word) { return word.starts_with("-") || word.starts_with("/"); });
  CompileUnit unit{.compiler = llvm::join(words.begin(), name_end, " ")};
  words.erase(words.begin(), name_end);
  if (!arguments.empty()) words = pieces_of(arguments, " \t\n");
  llvm::StringRef previous;
  for (const llvm::StringRef word : words) {
    const bool names_target =
        is_intel && (previous == "-x" || previous == "-ax") && !languages.contains(word);
    if (names_target && previous == "-x") append_word(unit.flags, previous);
    if (names_target || with_value.contains(previous) ||
        (word.starts_with("-") && word != "-c" && !with_file.contains(word)))
      append_word(unit.flags, word);
    previous = word;
  }
  return unit;
}

void complete_from_sections(CompileUnit& unit, std::string_view command_lines, std::string_view comment) {
  std::vector<std::string> commands = recorded_commands(command_lines);
  const auto is_for_unit = [&](const std::string& command) { return names_file(command, unit.file); };
  if (std::ranges::any_of(commands, is_for_unit)) std::erase_if(commands, std::not_fn(is_for_unit));
  std::set<std::string> flags;
  std::set<std::string> compilers;
  for (const std::string& command : commands) {
    const CompileUnit recorded = unit_from_producer(command);
    // The flags of one compiler say nothing about the code of another, or of an assembler.
    if (unit.compiler.starts_with("GNU AS")) continue;
    if (!unit.compiler.empty() && !recorded.compiler.empty() && unit.compiler != recorded.compiler) continue;
    flags.insert(recorded.flags);
    compilers.insert(recorded.compiler);
  }
  if (unit.flags.empty()) unit.flags = agreed(flags);
  if (unit.compiler.empty()) unit.compiler = agreed(compilers);
  if (!unit.compiler.empty()) return;
  std::set<std::string> named;
  for (const llvm::StringRef entry : section_entries(comment))
    if (!entry.starts_with("Linker") && !entry.starts_with("mold")) named.insert(entry.str());
  unit.compiler = agreed(named);
}

}  // namespace headroom
