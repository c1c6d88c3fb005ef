#include <algorithm>
#include <cstring>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/file/privacy.hpp"
#include "io/store/checksum.hpp"
#include "io/store/hdf5_handle.hpp"
#include "io/store/store.hpp"
#include "io/text/utf8.hpp"

namespace headroom {
namespace {

using hdf5::checked;
using hdf5::Handle;

/// Copies and frees a string that HDF5 allocated.
std::string take_text(char* characters) {
  std::string text = characters ? characters : "";
  H5free_memory(characters);
  return valid_utf8(std::move(text));
}

void read_scalar_attribute(hid_t object, const char* name, hid_t type, void* value) {
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) {
    throw hdf5::Failure(fmt::format("attribute '{}' is not a single value", name));
  }
  checked(H5Aread(attribute, type, value));
}

std::string read_text_attribute(hid_t object, const char* name) {
  char* characters = nullptr;
  read_scalar_attribute(object, name, hdf5::TextType(), static_cast<void*>(&characters));
  return take_text(characters);
}

Texts member_names(hid_t group, H5_index_t order) {
  Texts names;
  checked(H5Literate(
      group, order, H5_ITER_INC, nullptr,
      [](hid_t, const char* name, const H5L_info_t*, void* list) {
        static_cast<Texts*>(list)->emplace_back(name);
        return 0;
      },
      &names));
  return names;
}

/// `per_row` values make one element of `type`.
template <class Value>
std::vector<Value> read_values(hid_t dataset, hid_t type, std::size_t per_row = 1) {
  // Deflate shrinks nothing by more than about 1,030 times, so a larger size is damage.
  constexpr double best_compression = 1100;
  const Handle space(H5Dget_space(dataset));
  const auto rows = static_cast<std::size_t>(checked(H5Sget_simple_extent_npoints(space)));
  hsize_t file_bytes = 0;
  checked(H5Fget_filesize(Handle(H5Iget_file_id(dataset)), &file_bytes));
  if (static_cast<double>(rows) * static_cast<double>(per_row * sizeof(Value)) >
      best_compression * static_cast<double>(file_bytes))
    throw hdf5::Failure("a column is larger than the file could hold");
  std::vector<Value> values(rows * per_row);
  if (!values.empty()) {
    checked(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(values.data())));
  }
  return values;
}

Texts read_texts(hid_t dataset, hid_t stored_type) {
  Texts texts;
  if (checked(H5Tis_variable_str(stored_type)) > 0) {
    for (char* characters : read_values<char*>(dataset, hdf5::TextType()))
      texts.push_back(take_text(characters));
    return texts;
  }
  const std::size_t width = H5Tget_size(stored_type);
  const std::vector<char> padded = read_values<char>(dataset, hdf5::TextType(width), width);
  for (std::size_t start = 0; start < padded.size(); start += width)
    texts.push_back(valid_utf8({&padded[start], strnlen(&padded[start], width)}));
  return texts;
}

Column read_column(hid_t group, const std::string& name) {
  const Handle dataset(H5Dopen2(group, name.c_str(), H5P_DEFAULT));
  Column column{name, read_text_attribute(dataset, "unit"), read_text_attribute(dataset, "description"), {}};
  const Handle type(H5Dget_type(dataset));
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_INTEGER) {
    column.values = read_values<std::int64_t>(dataset, H5T_NATIVE_INT64);
  } else if (kind == H5T_FLOAT) {
    column.values = read_values<double>(dataset, H5T_NATIVE_DOUBLE);
  } else {
    column.values = read_texts(dataset, type);
  }
  return column;
}

Table read_table(hid_t file, const std::string& name) {
  const Handle group(H5Gopen2(file, name.c_str(), H5P_DEFAULT));
  std::vector<Column> columns;
  for (const std::string& column : member_names(group, H5_INDEX_CRT_ORDER)) {
    columns.push_back(read_column(group, column));
  }
  return {name, read_text_attribute(group, "description"), std::move(columns)};
}

void check_version(hid_t file, const std::filesystem::path& path) {
  if (checked(H5Aexists(file, "format_version")) == 0) {
    throw InputError("{} is an HDF5 file, but no headroom store: it has no format_version", path.string());
  }
  int version = 0;
  read_scalar_attribute(file, "format_version", H5T_NATIVE_INT, &version);
  if (version > store_format_version) {
    throw InputError(
        "{} is a store of format version {}; this headroom reads up to version {}. Use a newer one",
        path.string(), version, store_format_version);
  }
}

hid_t open_without_lock(const std::filesystem::path& path) {
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_file_locking(access, false, true));
  return checked(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
}

}  // namespace

bool is_hdf5_file(const std::filesystem::path& path) {
  return InputFile(path).read(0, 8) == "\x89HDF\r\n\x1a\n";
}

StoreKind store_kind_of(const std::filesystem::path& path) {
  if (!is_hdf5_file(path)) return StoreKind::foreign;
  if (fails_checksum(path)) return StoreKind::results;
  hdf5::silence_error_printing();
  try {
    const Handle file(open_without_lock(path));
    const auto has_table = [&](const char* name) { return checked(H5Lexists(file, name, H5P_DEFAULT)) > 0; };
    const bool is_night = has_table("entry") && has_table("timings");
    if (checked(H5Aexists(file, "format_version")) == 0 || (!is_night && !has_table("runs")))
      return StoreKind::foreign;
    if (!has_checksum(path)) {
      for (const std::string& name : member_names(file, H5_INDEX_NAME)) read_table(file, name);
    }
    return is_night ? StoreKind::night : StoreKind::results;
  } catch (const hdf5::Failure&) {
    return StoreKind::foreign;
  } catch (const InputError&) {
    return StoreKind::foreign;
  }
}

Tables read_store(const std::filesystem::path& path, const Texts& only) {
  if (!is_hdf5_file(path)) {
    throw InputError("{} is {}: expected an HDF5 file written by 'headroom analyze'", path.string(),
                     std::filesystem::is_empty(path) ? "empty" : "not a store");
  }
  privacy_of_inputs().add(path);
  hdf5::silence_error_printing();
  try {
    if (fails_checksum(path)) throw hdf5::Failure("its checksum does not match");
    const Handle file(open_without_lock(path));
    check_version(file, path);
    Tables tables;
    for (const std::string& name : member_names(file, H5_INDEX_NAME)) {
      if (only.empty() || std::ranges::count(only, name) > 0) tables.add(read_table(file, name));
    }
    return tables;
  } catch (const hdf5::Failure& failure) {
    throw InputError("{} is damaged ({}); copy it again, or analyse its runs again", path.string(),
                     failure.what());
  }
}

}  // namespace headroom
