#pragma once

#include <filesystem>
#include <string>

// HDF5 keeps no checksum of values or long texts, and can crash on damage to them. So a store ends in a mark
// and the CRC-64 of all before. HDF5 ignores those 16 bytes, and cuts them off when it changes the file.

namespace headroom {

void append_checksum(std::string& store);

/// False once another program has begun to change the file.
bool has_checksum(const std::filesystem::path& store);

/// False for a file without a checksum too, and for one that another program is changing.
bool fails_checksum(const std::filesystem::path& store);

}  // namespace headroom
