#include "io/file/privacy.hpp"

#include <fmt/core.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "io/file/paths.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

void (*narrowing_listener)(std::string_view) = nullptr;

/// Empty for a file that has only its mode.
std::vector<posix_acl_xattr_entry> acl_entries(const fs::path& path) {
  constexpr const char* name = "system.posix_acl_access";
  std::string bytes(
      static_cast<std::size_t>(std::max<ssize_t>(0, ::getxattr(path.c_str(), name, nullptr, 0))), '\0');
  if (bytes.size() <= sizeof(posix_acl_xattr_header) ||
      ::getxattr(path.c_str(), name, bytes.data(), bytes.size()) < 0)
    return {};
  std::vector<posix_acl_xattr_entry> entries(bytes.size() / sizeof(posix_acl_xattr_entry));
  bytes.copy(reinterpret_cast<char*>(entries.data()), entries.size() * sizeof(posix_acl_xattr_entry),
             sizeof(posix_acl_xattr_header));
  return entries;
}

std::optional<Admission> admission_of(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  Admission admission{.is_of_folder = S_ISDIR(status.st_mode), .users = {status.st_uid}};
  const unsigned right = admission.is_of_folder ? ACL_EXECUTE : ACL_READ;
  admission.admits_others = (status.st_mode & right) != 0;
  // With an ACL, the mode's group bits only cap the rights of the entries.
  const auto name = [&](std::set<std::uint32_t>& admitted, std::uint32_t id, unsigned rights) {
    if ((rights & (status.st_mode >> 3) & right) != 0) {
      admitted.insert(id);
    } else {
      admission.refuses_named = true;
    }
  };
  const std::vector<posix_acl_xattr_entry> entries = acl_entries(path);
  if (entries.empty()) name(admission.groups, status.st_gid, right);
  for (const posix_acl_xattr_entry& entry : entries) {
    if (entry.e_tag == ACL_GROUP_OBJ) name(admission.groups, status.st_gid, entry.e_perm);
    if (entry.e_tag == ACL_GROUP) name(admission.groups, entry.e_id, entry.e_perm);
    if (entry.e_tag == ACL_USER) name(admission.users, entry.e_id, entry.e_perm);
  }
  admission.users.erase(0);
  admission.users.erase(::geteuid());
  return admission;
}

}  // namespace

bool Admission::is_within(const Admission& wider) const {
  return wider.admits_all() || (!admits_others && std::ranges::includes(wider.users, users) &&
                                std::ranges::includes(wider.groups, groups));
}

void Narrowing::tell_once(const std::string& outputs) const {
  if (reason.empty() || !narrowing_listener) return;
  std::exchange(narrowing_listener, nullptr)(fmt::format(
      "note: only you{} can read {}, {}", (allowed & S_IRWXG) != 0 ? " and the group" : "", outputs, reason));
}

void Privacy::add(const fs::path& file) {
  add_without_folders(file);
  add_folders_above(file);
}

void Privacy::add_without_folders(const fs::path& file) {
  if (const auto admission = admission_of(file); admission && !admission->admits_all())
    barriers_.insert_or_assign(link_chain(file).back(), *admission);
}

void Privacy::add_folders_above(const fs::path& file) {
  // The ranks of a recording share one folder, which a network file system should be asked about once.
  std::error_code ignored;
  if (!fs::is_symlink(file, ignored) && !seen_folders_.insert(file.parent_path()).second) return;
  for (fs::path folder = link_chain(file).back(); folder.has_relative_path();) {
    folder = folder.parent_path();
    add_without_folders(folder);
  }
}

Narrowing Privacy::narrowing_of(const fs::path& output) const {
  if (barriers_.empty()) return {};
  Privacy around;
  around.add_folders_above(output);
  const auto is_matched_around = [&](const std::string& folder, const Admission& barrier) {
    return std::ranges::any_of(around.barriers_, [&](const auto& own) {
      return own.first == folder || (!folder.starts_with(own.first + '/') && own.second.is_within(barrier));
    });
  };
  Narrowing narrowing;
  Admission admitted = admission_of(output).value_or(Admission{.admits_others = true});
  for (const auto& [path, barrier] : barriers_) {
    if (admitted.is_within(barrier) || (barrier.is_of_folder && is_matched_around(path, barrier))) continue;
    admitted.admits_others = false;
    const bool keeps_group = admitted.is_within(barrier) && !admitted.groups.empty();
    narrowing = {keeps_group ? 0770U : 0700U,
                 fmt::format("because of content from {}{}, which not everyone may {}",
                             barrier.is_of_folder ? "the folder " : "", path,
                             barrier.is_of_folder ? "enter" : "read")};
    if (!keeps_group) break;
  }
  return narrowing;
}

Privacy& privacy_of_inputs() {
  static Privacy privacy;
  return privacy;
}

void tell_narrowing_through(void (*tell)(std::string_view)) { narrowing_listener = tell; }

}  // namespace headroom
