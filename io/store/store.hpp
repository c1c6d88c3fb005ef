#pragma once

#include <filesystem>
#include <string>

#include "analysis/model/table.hpp"

// The result store: an HDF5 file with one group a table and one dataset a column (docs/store.md).

namespace headroom {

inline constexpr int store_format_version = 1;

/// The bytes of a store. Equal tables give equal bytes.
std::string store_bytes(const Tables& tables);

/// Whether the file starts with HDF5's signature.
bool is_hdf5_file(const std::filesystem::path& path);

/// Reads the tables named in `only`, or all of them if it is empty.
Tables read_store(const std::filesystem::path& path, const Texts& only = {});

}  // namespace headroom
