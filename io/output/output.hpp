#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "io/output/output_kind.hpp"

namespace headroom {

/// A file that the user has named for a command's result.
struct Output {
  std::filesystem::path path;
  OutputKind kind;

  /// Throws an InputError unless writing loses nothing: the name is free and belongs to no recording or
  /// history, or it is that of an empty file or an earlier output of this kind.
  /// Commands ask before their work, and again before they replace the file.
  void check() const;
  /// Throws an InputError if it is one of the inputs, by any name.
  void check_is_none_of(const std::vector<std::filesystem::path>& inputs) const;
  /// Throws an InputError if the file cannot be written. It keeps nothing open: a rank that is killed could
  /// not remove it.
  void try_writing() const;
};

struct OutputContent {
  Output output;
  std::string_view bytes;
};

/// Replaces none of the files until all are on the disk. If other processes write the same files meanwhile,
/// all end up being of one process. That takes no lock, which a file system may lack and a killed job would
/// leave behind.
void write_outputs(const std::vector<OutputContent>& contents);

}  // namespace headroom
