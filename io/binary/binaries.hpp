#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <typeindex>
#include <unordered_map>

#include "analysis/model/sampled_run.hpp"
#include "io/binary/elf_file.hpp"
#include "io/binary/elf_image.hpp"
#include "io/file/search_folders.hpp"

namespace headroom {

/// A program or library that was sampled, with all that has been worked out about it so far.
class Binary {
 public:
  /// An instruction and its function. Both addresses are `no_function` for code in no known function.
  struct Place {
    const FunctionSymbol* function = nullptr;
    std::uint64_t address = no_function;
  };

  Binary(ModuleId module, std::string module_name, std::optional<ElfFile> file)
      : id(module), name(std::move(module_name)), elf(std::move(file)) {}

  Place place_at(std::uint64_t address);
  Place place_of_offset(std::uint64_t file_offset);
  /// For code without a file. Returns the function's offset, which follows from its name, so that it is the
  /// same in all processes.
  std::uint64_t add_function(const std::string& symbol);

  /// The binary's one object of this type, such as its unwinding rules. The first call constructs it.
  template <class Derived, class... Arguments>
  Derived& cached(Arguments&&... arguments) {
    std::shared_ptr<void>& object = cache_[typeid(Derived)];
    if (!object) object = std::make_shared<Derived>(std::forward<Arguments>(arguments)...);
    return *static_cast<Derived*>(object.get());
  }

  const ModuleId id;
  const std::string name;
  const std::optional<ElfFile> elf;  ///< none if it was not found

 private:
  std::map<std::uint64_t, FunctionSymbol> functions_{{no_function, {no_function, no_function}}};
  std::unordered_map<std::uint64_t, const FunctionSymbol*> function_at_;
  std::map<std::type_index, std::shared_ptr<void>> cache_;
};

/// What a mapped file of a recording turned out to be.
struct FoundBinary {
  SampledModule module;
  Binary& binary;
};

/// Finds the binaries that recordings name, and opens each file once.
///
/// The places, in order: the recording's own copies, the --search folders, the recorded path, the recording's
/// folder, and perf's cache. The build-id must match, and then any file name will do. Where the recording has
/// no build-id, the name and the size of the code must match, and a file that has changed since the recording
/// is refused, unless it is a copy under a --search folder.
///
/// Every run has its own copies. One that equals a copy of the run before takes over that Binary.
class Binaries {
 public:
  explicit Binaries(SearchFolders& search) : search_(search) {}

  const FoundBinary& find(const MappedFile& file, const std::filesystem::path& recording_folder,
                          std::int64_t recorded_unix_s);
  /// One that another rank may have found.
  Binary& open(ModuleId id, const SampledModule& module);
  Binary& at(ModuleId id) const { return *of_run_.at(id); }
  /// Ends the validity of all references. Closes the binaries that this run did not use.
  void end_run();

 private:
  using Paths = std::vector<std::filesystem::path>;

  FoundBinary by_build_id(const MappedFile& file, const std::filesystem::path& folder);
  FoundBinary by_name(const MappedFile& file, const std::filesystem::path& folder, const Paths& unchanged);
  FoundBinary add(SampledModule module, std::optional<ElfImage> image = {}, const std::string& original = "");
  Binary& keep(ModuleId id, const SampledModule& module, std::optional<ElfFile> elf);

  SearchFolders& search_;
  std::map<std::filesystem::path, std::string> build_ids_;
  /// By the recording's folder, the path and the build-id; without that, by all else that decides.
  std::map<std::tuple<std::string, std::string, std::string, std::uint64_t, Paths>, FoundBinary> found_;
  std::map<ModuleId, std::shared_ptr<Binary>> of_run_;
  std::map<ModuleId, std::shared_ptr<Binary>> of_run_before_;
};

}  // namespace headroom
