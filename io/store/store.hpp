#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "analysis/base/table.hpp"

// The result store: an HDF5 file with one group a table and one dataset a column (docs/store.md).

namespace headroom {

inline constexpr int store_format_version = 1;

/// Makes the bytes of a store. Equal calls give equal bytes.
class StoreWriter {
 public:
  StoreWriter();
  ~StoreWriter();

  void add(const Table& table);
  /// For a table that is too large to hold whole, and was added without columns.
  void add_to_last_table(const Column& column);
  std::string bytes();

 private:
  struct File;
  std::unique_ptr<File> file_;
};

std::string store_bytes(const Tables& tables);

/// Whether the file starts with HDF5's signature.
bool is_hdf5_file(const std::filesystem::path& path);

enum class StoreKind { foreign, results, night };
/// Whose file it is. A store that is damaged within still counts as results. One to which another program has
/// added data of its own does not.
StoreKind store_kind_of(const std::filesystem::path& path);

/// Reads the tables named in `only`, or all of them if it is empty. Outputs become as private as the store
/// is.
Tables read_store(const std::filesystem::path& path, const Texts& only = {});

/// The same without the units and descriptions, which take longer to read than short columns do.
Tables read_store_values(const std::filesystem::path& path, const Texts& only);

/// The latest store that this process read and that had lost its checksum, as when another program changed
/// it. Empty if there was none. Only the tables of such a store can contradict each other.
std::string& edited_store();

}  // namespace headroom
