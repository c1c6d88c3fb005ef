#include "io/store/store.hpp"

#include <hdf5.h>
#include <isa-l/crc64.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/file/privacy.hpp"
#include "io/text/utf8.hpp"

namespace headroom {
namespace {

/// A failed library call; the store's reader and writer add the file's name.
struct Hdf5Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Passes on the result of a library call, or throws with the innermost cause on HDF5's error stack.
template <class Result>
Result checked(Result result) {
  if (result >= 0) return result;
  std::string cause = "HDF5 gave no cause";
  H5Ewalk2(
      H5E_DEFAULT, H5E_WALK_DOWNWARD,
      [](unsigned, const H5E_error2_t* error, void* text) {
        *static_cast<std::string*>(text) = error->desc;
        return 0;
      },
      &cause);
  throw Hdf5Failure(cause);
}

}  // namespace

/// Owns an identifier of any kind.
class Hdf5Handle {
 public:
  explicit Hdf5Handle(hid_t id) : id_(checked(id)) {}
  ~Hdf5Handle() { H5Idec_ref(id_); }
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

namespace {

/// UTF-8 text of variable length, or padded with zeros to a fixed one.
struct TextType : Hdf5Handle {
  explicit TextType(std::size_t bytes = H5T_VARIABLE) : Hdf5Handle(H5Tcopy(H5T_C_S1)) {
    checked(H5Tset_size(*this, bytes));
    checked(H5Tset_cset(*this, H5T_CSET_UTF8));
    if (bytes != H5T_VARIABLE) checked(H5Tset_strpad(*this, H5T_STR_NULLPAD));
  }
};

void silence_error_printing() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

// HDF5 keeps no checksum of values or long texts, and can crash on damage to them. So a store ends in a mark
// and the CRC-64 of all before. HDF5 ignores those 16 bytes, and cuts them off when it changes the file.

constexpr std::string_view checksum_mark = "hr-crc64";

std::uint64_t continued_crc(std::uint64_t crc, std::string_view bytes) {
  return crc64_ecma_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::string store_ending(std::uint64_t crc) {
  return std::string(checksum_mark).append(reinterpret_cast<const char*>(&crc), sizeof crc);
}

/// HDF5 sets this flag of the superblock while a writer has the file open, and a killed one leaves it set.
bool was_opened_for_writing(const InputFile& file) {
  constexpr std::uint64_t consistency_flags_offset = 20;
  return file.read(consistency_flags_offset, 1) == "\1";
}

std::uint64_t content_bytes(const InputFile& file) {
  return file.size() - std::min<std::uint64_t>(file.size(), store_ending(0).size());
}

bool ends_in_checksum(const InputFile& file) {
  return file.read(content_bytes(file), checksum_mark.size()) == checksum_mark &&
         !was_opened_for_writing(file);
}

/// False once another program has begun to change the file.
bool has_checksum(const std::filesystem::path& store) { return ends_in_checksum(InputFile(store)); }

void append_checksum(std::string& store) { store += store_ending(continued_crc(0, store)); }

/// False for a file without a checksum too, and for one that another program is changing.
bool fails_checksum(const std::filesystem::path& store) {
  constexpr std::uint64_t piece_bytes = 1 << 20;
  const InputFile file(store);
  if (!ends_in_checksum(file)) return false;
  const std::uint64_t end = content_bytes(file);
  std::uint64_t crc = 0;
  for (std::uint64_t offset = 0; offset < end; offset += piece_bytes)
    crc = continued_crc(crc, file.read(offset, std::min(piece_bytes, end - offset)));
  return file.read(end, file.size()) != store_ending(crc);
}

/// Copies and frees a string that HDF5 allocated.
std::string take_text(char* characters) {
  std::string text = characters ? characters : "";
  H5free_memory(characters);
  return valid_utf8(std::move(text));
}

void read_scalar_attribute(hid_t object, const char* name, hid_t type, void* value) {
  const Hdf5Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Hdf5Handle(H5Aget_space(attribute))) != 1) {
    throw Hdf5Failure(fmt::format("attribute '{}' is not a single value", name));
  }
  checked(H5Aread(attribute, type, value));
}

std::string read_text_attribute(hid_t object, const char* name) {
  char* characters = nullptr;
  read_scalar_attribute(object, name, TextType(), static_cast<void*>(&characters));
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
  const Hdf5Handle space(H5Dget_space(dataset));
  const auto rows = static_cast<std::size_t>(checked(H5Sget_simple_extent_npoints(space)));
  hsize_t file_bytes = 0;
  checked(H5Fget_filesize(Hdf5Handle(H5Iget_file_id(dataset)), &file_bytes));
  if (static_cast<double>(rows) * static_cast<double>(per_row * sizeof(Value)) >
      best_compression * static_cast<double>(file_bytes))
    throw Hdf5Failure("a column is larger than the file could hold");
  std::vector<Value> values(rows * per_row);
  if (!values.empty()) {
    checked(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(values.data())));
  }
  return values;
}

Texts read_texts(hid_t dataset, hid_t stored_type) {
  Texts texts;
  if (checked(H5Tis_variable_str(stored_type)) > 0) {
    for (char* characters : read_values<char*>(dataset, TextType())) texts.push_back(take_text(characters));
    return texts;
  }
  const std::size_t width = H5Tget_size(stored_type);
  const std::vector<char> padded = read_values<char>(dataset, TextType(width), width);
  for (std::size_t start = 0; start < padded.size(); start += width)
    texts.push_back(valid_utf8({&padded[start], strnlen(&padded[start], width)}));
  return texts;
}

enum class Detail { values, described_values };

Column read_column(hid_t group, const std::string& name, Detail detail) {
  const Hdf5Handle dataset(H5Dopen2(group, name.c_str(), H5P_DEFAULT));
  Column column{name};
  if (detail == Detail::described_values)
    column = {name, read_text_attribute(dataset, "unit"), read_text_attribute(dataset, "description")};
  const Hdf5Handle type(H5Dget_type(dataset));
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

Table read_table(hid_t file, const std::string& name, Detail detail = Detail::described_values) {
  const Hdf5Handle group(H5Gopen2(file, name.c_str(), H5P_DEFAULT));
  std::vector<Column> columns;
  for (const std::string& column : member_names(group, H5_INDEX_CRT_ORDER)) {
    columns.push_back(read_column(group, column, detail));
  }
  return {name, detail == Detail::values ? "" : read_text_attribute(group, "description"),
          std::move(columns)};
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
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_file_locking(access, false, true));
  return checked(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
}

}  // namespace

std::string& edited_store() {
  static std::string path;
  return path;
}

bool is_hdf5_file(const std::filesystem::path& path) {
  return InputFile(path).read(0, 8) == "\x89HDF\r\n\x1a\n";
}

StoreKind store_kind_of(const std::filesystem::path& path) {
  if (!is_hdf5_file(path)) return StoreKind::foreign;
  if (fails_checksum(path)) return StoreKind::results;
  silence_error_printing();
  try {
    const Hdf5Handle file(open_without_lock(path));
    const auto has_table = [&](const char* name) { return checked(H5Lexists(file, name, H5P_DEFAULT)) > 0; };
    const bool is_night = has_table("entry") && has_table("timings");
    if (checked(H5Aexists(file, "format_version")) == 0 || (!is_night && !has_table("runs")))
      return StoreKind::foreign;
    if (!has_checksum(path)) {
      for (const std::string& name : member_names(file, H5_INDEX_NAME)) read_table(file, name);
    }
    return is_night ? StoreKind::night : StoreKind::results;
  } catch (const Hdf5Failure&) {
    return StoreKind::foreign;
  } catch (const InputError&) {
    return StoreKind::foreign;
  }
}

namespace {

Tables read_tables(const std::filesystem::path& path, const Texts& only, Detail detail) {
  if (!is_hdf5_file(path)) {
    throw InputError("{} is {}: expected an HDF5 file written by 'headroom analyze'", path.string(),
                     std::filesystem::is_empty(path) ? "empty" : "not a store");
  }
  privacy_of_inputs().add(path);
  silence_error_printing();
  try {
    if (fails_checksum(path)) throw Hdf5Failure("its checksum does not match");
    if (!has_checksum(path)) edited_store() = path.string();
    const Hdf5Handle file(open_without_lock(path));
    check_version(file, path);
    Tables tables;
    for (const std::string& name : member_names(file, H5_INDEX_NAME)) {
      if (only.empty() || std::ranges::count(only, name) > 0) tables.add(read_table(file, name, detail));
    }
    return tables;
  } catch (const Hdf5Failure& failure) {
    throw InputError("{} is damaged ({}); copy it again, or analyse its runs again", path.string(),
                     failure.what());
  }
}

}  // namespace

Tables read_store(const std::filesystem::path& path, const Texts& only) {
  return read_tables(path, only, Detail::described_values);
}

Tables read_store_values(const std::filesystem::path& path, const Texts& only) {
  return read_tables(path, only, Detail::values);
}

namespace {

/// Creation properties without time stamps, which would make equal stores differ.
struct TimelessProperties : Hdf5Handle {
  explicit TimelessProperties(hid_t kind) : Hdf5Handle(H5Pcreate(kind)) {
    checked(H5Pset_obj_track_times(*this, false));
  }
};

void write_attribute(hid_t object, const char* name, hid_t type, const void* value) {
  const Hdf5Handle scalar(H5Screate(H5S_SCALAR));
  const Hdf5Handle attribute(H5Acreate2(object, name, type, scalar, H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute, type, value));
}

void write_text_attribute(hid_t object, const char* name, const std::string& text) {
  const char* characters = text.c_str();
  write_attribute(object, name, TextType(), static_cast<const void*>(&characters));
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
  const Hdf5Handle space(H5Screate_simple(1, &size, nullptr));
  const Hdf5Handle dataset(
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
    return write_dataset(group, column, texts.size(), TextType(), static_cast<const void*>(pointers.data()));
  }
  std::string padded(longest * texts.size(), '\0');
  for (std::size_t row = 0; row < texts.size(); ++row) texts[row].copy(&padded[row * longest], longest);
  write_dataset(group, column, texts.size(), TextType(longest), padded.data());
}

}  // namespace

// The file is built in memory: HDF5 then takes no file lock, and cannot be left half-closed by a full disk.
struct StoreWriter::File {
  explicit File(hid_t access)
      : handle(H5Fcreate("/headroom store in memory", H5F_ACC_TRUNC, TimelessProperties(H5P_FILE_CREATE),
                         access)) {}

  Hdf5Handle handle;
  std::optional<Hdf5Handle> last_group;
};

StoreWriter::StoreWriter() {
  silence_error_printing();
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_fapl_core(access, 1 << 20, false));
  file_ = std::make_unique<File>(access);
  write_attribute(file_->handle, "format_version", H5T_NATIVE_INT, &store_format_version);
}

StoreWriter::~StoreWriter() = default;

void StoreWriter::add(const Table& table) {
  const TimelessProperties properties(H5P_GROUP_CREATE);
  checked(H5Pset_link_creation_order(properties, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  file_->last_group.reset();
  file_->last_group.emplace(
      H5Gcreate2(file_->handle, table.name().c_str(), H5P_DEFAULT, properties, H5P_DEFAULT));
  write_text_attribute(*file_->last_group, "description", table.description());
  for (const Column& column : table.columns()) add_to_last_table(column);
}

void StoreWriter::add_to_last_table(const Column& column) {
  const hid_t group = file_->last_group.value();
  if (const auto* integers = std::get_if<Integers>(&column.values)) {
    write_dataset(group, column, integers->size(), H5T_NATIVE_INT64, integers->data());
  } else if (const auto* reals = std::get_if<Reals>(&column.values)) {
    write_dataset(group, column, reals->size(), H5T_NATIVE_DOUBLE, reals->data());
  } else {
    write_texts(group, column, std::get<Texts>(column.values));
  }
}

std::string StoreWriter::bytes() {
  file_->last_group.reset();
  const hid_t file = file_->handle;
  checked(H5Fflush(file, H5F_SCOPE_GLOBAL));
  std::string bytes(static_cast<std::size_t>(checked(H5Fget_file_image(file, nullptr, 0))), '\0');
  checked(H5Fget_file_image(file, bytes.data(), bytes.size()));
  append_checksum(bytes);
  return bytes;
}

std::string store_bytes(const Tables& tables) {
  StoreWriter store;
  for (const auto& [name, table] : tables.by_name()) store.add(table);
  return store.bytes();
}

}  // namespace headroom
