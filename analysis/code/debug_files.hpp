#pragma once

#include <compare>
#include <string>
#include <vector>

namespace headroom {

/// Where a binary's symbols and debug information lie, as far as they are not in the binary itself.
struct DebugFiles {
  std::string original;                  ///< the binary's path when it ran; it may be read from a copy
  std::string separate;                  ///< what was stripped from it
  std::string supplement;                ///< what dwz moved out, to share it with other binaries
  std::vector<std::string> packages;     ///< .dwp files that may be its own
  std::vector<std::string> dwo_folders;  ///< besides those in which it was built
  /// Why a separate file or a supplement that it names cannot be used, and what to do.
  std::string problem;

  auto operator<=>(const DebugFiles&) const = default;
  void serialize(auto& archive) { archive(original, separate, supplement, packages, dwo_folders, problem); }
};

/// Ends a sentence that says that some of a binary's functions have no names.
inline std::string how_to_get_symbols(const DebugFiles& files) {
  if (!files.problem.empty()) return ": " + files.problem;
  return ". If you built it, add -g and do not strip it. If it is from a package, install that package's "
         "debug symbols (NAME-dbgsym or NAME-dbg on Debian and Ubuntu, NAME-debuginfo on Red Hat and SUSE)";
}

}  // namespace headroom
