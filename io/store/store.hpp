#pragma once

#include <filesystem>
#include <string>

#include "analysis/base/table.hpp"

// The result store: an HDF5 file with one group a table and one dataset a column (docs/store.md).

namespace headroom {

inline constexpr int store_format_version = 1;

/// The bytes of a store. Equal tables give equal bytes.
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

/// The latest store that this process read and that had lost its checksum, as when another program changed
/// it. Empty if there was none. Only the tables of such a store can contradict each other.
std::string& edited_store();

}  // namespace headroom
