#include <algorithm>

#include "io/store/checksum.hpp"
#include "io/store/hdf5_handle.hpp"
#include "io/store/store.hpp"
#include "io/text/utf8.hpp"

namespace headroom {
namespace {

using hdf5::checked;
using hdf5::Handle;

/// Creation properties without time stamps, which would make equal stores differ.
struct TimelessProperties : Handle {
  explicit TimelessProperties(hid_t kind) : Handle(H5Pcreate(kind)) {
    checked(H5Pset_obj_track_times(*this, false));
  }
};

void write_attribute(hid_t object, const char* name, hid_t type, const void* value) {
  const Handle scalar(H5Screate(H5S_SCALAR));
  const Handle attribute(H5Acreate2(object, name, type, scalar, H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute, type, value));
}

void write_text_attribute(hid_t object, const char* name, const std::string& text) {
  const char* characters = text.c_str();
  write_attribute(object, name, hdf5::TextType(), static_cast<const void*>(&characters));
}

void write_dataset(hid_t group, const Column& column, hsize_t size, hid_t type, const void* values) {
  constexpr hsize_t chunk_bytes = 1 << 19;
  constexpr hsize_t fewest_bytes_to_compress = 8192;
  const TimelessProperties properties(H5P_DATASET_CREATE);
  if (size * H5Tget_size(type) >= fewest_bytes_to_compress) {
    const hsize_t chunk = std::clamp<hsize_t>(chunk_bytes / H5Tget_size(type), 1, size);
    checked(H5Pset_chunk(properties, 1, &chunk));
    checked(H5Pset_deflate(properties, 1));
  }
  const Handle space(H5Screate_simple(1, &size, nullptr));
  const Handle dataset(
      H5Dcreate2(group, column.name.c_str(), type, space, H5P_DEFAULT, properties, H5P_DEFAULT));
  if (size > 0) checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  write_text_attribute(dataset, "unit", column.unit);
  write_text_attribute(dataset, "description", column.description);
}

/// HDF5 does not compress texts of variable length, and spends 32 bytes on each; padding compresses away. So
/// texts get a fixed length, unless a few long ones would make the padding much larger than the texts.
void write_texts(hid_t group, const Column& column, Texts texts) {
  std::size_t longest = 1;
  std::size_t total = 0;
  for (std::string& text : texts) {
    text = valid_utf8(std::move(text));
    longest = std::max(longest, text.size());
    total += text.size();
  }
  if (longest * texts.size() > 4 * total + 128 * texts.size()) {
    std::vector<const char*> pointers(texts.size());
    std::ranges::transform(texts, pointers.begin(), [](const std::string& text) { return text.c_str(); });
    return write_dataset(group, column, texts.size(), hdf5::TextType(),
                         static_cast<const void*>(pointers.data()));
  }
  std::string padded(longest * texts.size(), '\0');
  for (std::size_t row = 0; row < texts.size(); ++row) texts[row].copy(&padded[row * longest], longest);
  write_dataset(group, column, texts.size(), hdf5::TextType(longest), padded.data());
}

void write_table(hid_t file, const Table& table) {
  const TimelessProperties properties(H5P_GROUP_CREATE);
  checked(H5Pset_link_creation_order(properties, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  const Handle group(H5Gcreate2(file, table.name().c_str(), H5P_DEFAULT, properties, H5P_DEFAULT));
  write_text_attribute(group, "description", table.description());
  for (const Column& column : table.columns()) {
    if (const auto* integers = std::get_if<Integers>(&column.values)) {
      write_dataset(group, column, table.size(), H5T_NATIVE_INT64, integers->data());
    } else if (const auto* reals = std::get_if<Reals>(&column.values)) {
      write_dataset(group, column, table.size(), H5T_NATIVE_DOUBLE, reals->data());
    } else {
      write_texts(group, column, std::get<Texts>(column.values));
    }
  }
}

}  // namespace

// The file is built in memory: HDF5 then takes no file lock, and cannot be left half-closed by a full disk.
std::string store_bytes(const Tables& tables) {
  hdf5::silence_error_printing();
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_fapl_core(access, 1 << 20, false));
  const Handle file(
      H5Fcreate("/headroom store in memory", H5F_ACC_TRUNC, TimelessProperties(H5P_FILE_CREATE), access));
  write_attribute(file, "format_version", H5T_NATIVE_INT, &store_format_version);
  for (const auto& [name, table] : tables.by_name()) write_table(file, table);
  checked(H5Fflush(file, H5F_SCOPE_GLOBAL));
  std::string bytes(static_cast<std::size_t>(checked(H5Fget_file_image(file, nullptr, 0))), '\0');
  checked(H5Fget_file_image(file, bytes.data(), bytes.size()));
  append_checksum(bytes);
  return bytes;
}

}  // namespace headroom
