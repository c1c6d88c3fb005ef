#include "io/binary/debug_search.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CRC.h>
#include <llvm/Support/DataExtractor.h>

#include <algorithm>
#include <set>

#include "analysis/base/error.hpp"
#include "io/binary/split_dwarf.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

constexpr const char* system_debug_folder = "/usr/lib/debug";
constexpr const char* where_to_put_debug_files =
    "Put it beside the binary, or under a folder for 'analyze --search'. For a packaged binary, install the "
    "debug symbols of the same version (NAME-dbgsym or NAME-dbg on Debian and Ubuntu, NAME-debuginfo on Red "
    "Hat and SUSE)";

/// The content of .gnu_debuglink.
struct DebugLink {
  fs::path name;
  std::uint32_t checksum = 0;
};

DebugLink debug_link_of(const ElfImage& image) {
  const llvm::DataExtractor data(image.section(".gnu_debuglink").bytes, image.is_little_endian(), 0);
  std::uint64_t offset = 0;
  const fs::path name = data.getCStrRef(&offset).str();
  offset = llvm::alignTo(offset, 4);
  return {name.filename(), data.getU32(&offset)};
}

struct SupplementLink {
  fs::path path;
  std::string id;  ///< in hex: the supplement's build-id, or the checksum in its own .debug_sup
};

/// From GNU's .gnu_debugaltlink, or from .debug_sup (DWARF 5, section 7.3.6).
SupplementLink supplement_link_of(const ElfImage& image) {
  const bool is_gnu = !image.section(".gnu_debugaltlink").bytes.empty();
  const DwarfSection section{&image, "", image.section(is_gnu ? ".gnu_debugaltlink" : ".debug_sup").bytes};
  if (section.bytes.empty()) return {};
  try {
    DwarfCursor cursor(section, is_gnu ? 0 : 3);  // a version, and whether this is the supplement
    const fs::path path = cursor.text();
    const std::uint64_t id_bytes = is_gnu ? cursor.left() : cursor.uleb();
    return {path, llvm::toHex(llvm::StringRef(cursor.skip(id_bytes), id_bytes), /*LowerCase=*/true)};
  } catch (const DwarfError&) {
    return {};  // the first reference to the supplement tells of the damage
  }
}

bool has_symbol_table(const ElfImage& image) { return !image.section(".symtab").bytes.empty(); }

fs::path resolved(const fs::path& path) {
  std::error_code missing;
  const fs::path real = fs::canonical(path, missing);
  return missing ? fs::absolute(path, missing) : real;
}

class DebugFileSearch {
 public:
  DebugFileSearch(ElfImage binary, const fs::path& original, const FilesByName& searched)
      : image_(std::move(binary)),
        original_(original.empty() ? image_.path() : original),
        searched_(searched) {}

  ElfFile find() && {
    files_.original = original_;
    if (!has_dwarf(image_) || !has_symbol_table(image_)) find_separate();
    if (has_dwarf(image_)) files_.problem.clear();
    const ElfImage& dwarf = has_dwarf(image_) || !separate_ ? image_ : *separate_;
    // Stripping can leave the link to a supplement, which is of no use alone.
    if (has_dwarf(dwarf)) find_supplement(dwarf);
    if (has_dwarf_section(dwarf, "addr")) find_split_places();  // which split DWARF cannot do without
    return {std::move(image_), std::move(files_), std::move(separate_), std::move(supplement_)};
  }

 private:
  using Paths = std::vector<fs::path>;

  fs::path copy_with(const char* suffix) const { return image_.path().string() + suffix; }

  void add_searched(const fs::path& name, Paths& paths) const {
    if (const auto found = searched_.find(name); found != searched_.end())
      paths.insert(paths.end(), found->second.begin(), found->second.end());
  }

  void add_by_build_id(const std::string& id, Paths& paths) const {
    if (id.size() <= 2) return;
    const std::string name = id.substr(2) + ".debug";
    add_searched(name, paths);
    paths.push_back(fs::path(system_debug_folder) / ".build-id" / id.substr(0, 2) / name);
  }

  /// Where the binary lies, and where it lay, with and without symbolic links.
  Paths binary_folders() const {
    std::error_code ignored;
    return {resolved(original_).parent_path(), fs::absolute(original_, ignored).parent_path(),
            resolved(image_.path()).parent_path()};
  }

  Paths linked_places(const fs::path& name) const {
    Paths paths;
    if (name.empty()) return paths;
    add_searched(name, paths);
    for (const fs::path& folder : binary_folders()) {
      for (const fs::path& place : {folder, folder / ".debug", system_debug_folder / folder.relative_path()})
        paths.push_back(place / name);
    }
    return paths;
  }

  /// The first candidate that belongs to the binary and is whole. `problem` gets what is wrong with the first
  /// of those before it.
  std::optional<ElfImage> first_sound(const Paths& candidates, const auto& belongs,
                                      std::string& problem) const {
    std::set<fs::path> tried{resolved(image_.path()), resolved(original_)};
    for (const fs::path& path : candidates) {
      if (std::error_code unreachable; !fs::is_regular_file(path, unreachable)) continue;
      if (!tried.insert(resolved(path)).second) continue;
      std::string fault;
      try {
        ElfImage image(path);
        if (!image.is_damaged() && belongs(image)) return image;
        fault = image.is_damaged()
                    ? damage_message(image, "it is cut short, or its table of sections is wrong")
                    : fmt::format(
                          "{} does not match the binary's id or checksum for it, so the right debug "
                          "file is missing. {}",
                          path.string(), where_to_put_debug_files);
      } catch (const InputError& error) {
        fault = fmt::format("{}. It should hold debug information; copy or install it again", error.what());
      }
      if (problem.empty()) problem = fault;
    }
    return std::nullopt;
  }

  void find_separate() {
    const DebugLink link = debug_link_of(image_);
    const std::string& id = image_.build_id();
    const auto belongs = [&](const ElfImage& debug) {
      if (!id.empty() && !debug.build_id().empty()) return debug.build_id() == id;
      return !link.name.empty() &&
             llvm::crc32(llvm::arrayRefFromStringRef(debug.contents())) == link.checksum;
    };
    Paths named = linked_places(link.name);
    add_by_build_id(id, named);
    // Nothing says that these are debug files, so nothing is wrong if they are not. The last are for a build
    // that is not stripped.
    Paths guessed{copy_with(".debug"), original_.string() + ".debug"};
    add_searched(original_.filename().string() + ".debug", guessed);
    add_searched(original_.filename(), guessed);

    const auto has_all = [&](const ElfImage& debug) { return has_dwarf(debug) && belongs(debug); };
    const auto has_names = [&](const ElfImage& debug) { return has_symbol_table(debug) && belongs(debug); };
    std::string problem;
    std::string no_problem;
    const bool is_copy = image_.path() != original_;
    std::optional<ElfImage> found = first_sound({guessed[0]}, has_all, is_copy ? problem : no_problem);
    if (!found) found = first_sound(named, has_all, problem);
    if (!found) found = first_sound(guessed, has_all, no_problem);
    if (!found) found = first_sound(named, has_names, no_problem);
    if (!found) found = first_sound(guessed, has_names, no_problem);
    if (found) {
      files_.separate = found->path();
      separate_ = std::make_unique<ElfImage>(*found);
    } else if (!problem.empty() || link.name.empty()) {
      files_.problem = problem;
    } else {
      files_.problem = fmt::format("{}, the debug file of {}, was not found. {}", link.name.string(),
                                   original_.string(), where_to_put_debug_files);
    }
  }

  void find_supplement(const ElfImage& dwarf) {
    const SupplementLink link = supplement_link_of(dwarf);
    if (link.path.empty()) return;
    // A relative path starts at the file that holds the link, which a copy no longer tells.
    Paths candidates{copy_with(".sup"), resolved(dwarf.path()).parent_path() / link.path,
                     dwarf.path().parent_path() / link.path};
    for (const fs::path& folder : binary_folders()) candidates.push_back(folder / link.path);
    add_by_build_id(link.id, candidates);
    std::ranges::copy(linked_places(link.path.filename()), std::back_inserter(candidates));
    const auto belongs = [&](const ElfImage& image) {
      const SupplementLink own = supplement_link_of(image);
      return !link.id.empty() && own.path.empty() && (image.build_id() == link.id || own.id == link.id);
    };
    std::string problem;
    if (const std::optional<ElfImage> found = first_sound(candidates, belongs, problem)) {
      files_.supplement = found->path();
      supplement_ = std::make_unique<ElfImage>(*found);
    } else {
      files_.problem = !problem.empty()
                           ? problem
                           : fmt::format("{}, to which dwz moved debug information of {}, was not found. {}",
                                         link.path.string(), original_.string(), where_to_put_debug_files);
    }
  }

  void find_split_places() {
    Paths packages{copy_with(".dwp")};
    for (const fs::path& name : {original_, resolved(original_), fs::path(files_.separate)}) {
      if (name.empty()) continue;
      packages.emplace_back(name.string() + ".dwp");
      std::ranges::copy(linked_places(name.filename().string() + ".dwp"), std::back_inserter(packages));
    }
    std::set<fs::path> seen;
    for (const fs::path& path : packages) {
      if (std::error_code unreachable;
          fs::is_regular_file(path, unreachable) && seen.insert(resolved(path)).second)
        files_.packages.push_back(path);
    }
    Paths folders = binary_folders();
    for (const auto& [name, paths] : searched_) {
      if (!name.ends_with(".dwo")) continue;
      for (const fs::path& path : paths) folders.push_back(path.parent_path());
    }
    for (const fs::path& folder : folders)
      if (seen.insert(folder).second) files_.dwo_folders.push_back(folder);
  }

  ElfImage image_;
  fs::path original_;
  const FilesByName& searched_;
  DebugFiles files_;
  std::unique_ptr<ElfImage> separate_;
  std::unique_ptr<ElfImage> supplement_;
};

}  // namespace

ElfFile with_debug_files(ElfImage binary, const fs::path& original, const FilesByName& searched) {
  return DebugFileSearch(std::move(binary), original, searched).find();
}

std::map<std::string, fs::path> debug_files_by_suffix(const ElfFile& file) {
  const DebugFiles& files = file.debug_files();
  std::map<std::string, fs::path> by_suffix;
  if (!files.separate.empty()) by_suffix[".debug"] = files.separate;
  if (!files.supplement.empty()) by_suffix[".sup"] = files.supplement;
  if (files.dwo_folders.empty()) return by_suffix;
  // What cannot be read is not worth keeping, and the analysis will name it.
  std::optional<DwarfFile> dwarf;
  try {
    dwarf.emplace(DwarfSections(file.dwarf_image()));
  } catch (const DwarfError&) {
    return by_suffix;
  }
  SplitUnitFinder finder(file);
  for (const DwarfUnit& unit : dwarf->units()) {
    if (!is_skeleton(unit)) continue;
    try {
      const SplitUnit split = finder.find(unit);
      by_suffix.try_emplace(split.suffix, split.image->path());
    } catch (const DwarfError&) {
      continue;
    }
  }
  return by_suffix;
}

}  // namespace headroom
