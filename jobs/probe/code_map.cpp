#include "jobs/probe/code_map.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>

#include <charconv>

#include "io/unwind/frame.hpp"
#include "jobs/probe/published.hpp"

namespace headroom::probe {
namespace {

using unwind::read_at;

constexpr std::size_t most_regions = 4096;
constinit std::array<Published<CodeRegion>, most_regions> code_regions{};
constinit std::atomic<std::size_t> used_regions = 0;
constinit std::atomic<bool> is_any_code_shown = false;
constinit thread_local CodeRegion last_shown_region;

/// 0 if the header cannot be read.
std::uint64_t fingerprint_at(ProcessMemory& memory, std::uint64_t header) {
  constexpr std::uint64_t header_bytes = 1024, mixer = 0x9e37'79b9'7f4a'7c15;
  std::uint64_t hash = header;
  for (std::uint64_t offset = 0; offset < header_bytes; offset += sizeof hash) {
    const auto word = read_at(memory, header + offset);
    if (!word) return 0;
    hash = (hash ^ hash >> 29 ^ *word) * mixer;
  }
  return hash | 1;
}

/// "begin-end permissions offset major:minor inode path"
struct MapsLine {
  MapsLine(const char* text, const char* text_end) {
    const auto read = [&](std::uint64_t& number, int base) {
      text = std::min(std::from_chars(text, text_end, number, base).ptr + 1, text_end);
    };
    read(begin, 16);
    read(end, 16);
    if (text_end - text < 5) return;
    is_code = text[2] == 'x';
    text += 5;
    read(file_offset, 16);
    read(inode, 16);
    read(inode, 16);
    read(inode, 10);
    while (text != text_end && *text == ' ') ++text;
    path = {text, text_end};
  }

  std::uint64_t begin = 0, end = 0, file_offset = 0, inode = 0;
  bool is_code = false;
  std::string_view path;
};

void read_build_id(ProcessMemory& memory, std::uint64_t address, const Elf64_Phdr& notes,
                   MappingBody& mapping) {
  constexpr std::uint32_t gnu = 0x554e47;
  const std::uint64_t step = notes.p_align == 8 ? 8 : 4;
  const auto aligned = [&](std::uint64_t place) { return (place + step - 1) / step * step; };
  for (const std::uint64_t end = address + notes.p_memsz; address < end;) {
    const auto note = read_at<Elf64_Nhdr>(memory, address);
    if (!note) return;
    const std::uint64_t name = address + sizeof *note, content = aligned(name + note->n_namesz);
    const std::size_t bytes = std::min<std::size_t>(note->n_descsz, mapping.build_id.size());
    if (note->n_type == NT_GNU_BUILD_ID && read_at<std::uint32_t>(memory, name) == gnu &&
        memory.read(content, mapping.build_id.data(), bytes))
      mapping.build_id_bytes = static_cast<std::uint32_t>(bytes);
    address = aligned(content + note->n_descsz);
  }
}

void read_binary(ProcessMemory& memory, std::uint64_t address, CodeRegion& region, MappingBody& mapping) {
  constexpr std::uint32_t elf_magic = 0x464c457f;
  const auto header = read_at<Elf64_Ehdr>(memory, address);
  if (!header || read_at<std::uint32_t>(memory, address) != elf_magic) return;
  region.header = address;
  region.fingerprint = fingerprint_at(memory, address);
  const auto segment_at = [&](std::size_t index) {
    return read_at<Elf64_Phdr>(memory, address + header->e_phoff + index * sizeof(Elf64_Phdr))
        .value_or(Elf64_Phdr{});
  };
  for (std::size_t code_index = 0; code_index < header->e_phnum; ++code_index) {
    const Elf64_Phdr code = segment_at(code_index);
    if (code.p_type != PT_LOAD || (code.p_flags & PF_X) == 0 ||
        code.p_offset + code.p_filesz <= mapping.file_offset)
      continue;
    const std::uint64_t bias = mapping.begin - mapping.file_offset + code.p_offset - code.p_vaddr;
    for (std::size_t index = 0; index < header->e_phnum; ++index) {
      const Elf64_Phdr segment = segment_at(index);
      if (segment.p_type == PT_GNU_EH_FRAME) region.frame_index = bias + segment.p_vaddr;
      if (segment.p_type == PT_NOTE) read_build_id(memory, bias + segment.p_vaddr, segment, mapping);
    }
    return;
  }
}

/// The program, the probe and the libc that the probe needs stay to the end.
bool may_be_unloaded(const CodeRegion& region) {
  return !region.contains(::getauxval(AT_ENTRY)) &&
         !region.contains(reinterpret_cast<std::uint64_t>(&fingerprint_at)) &&
         !region.contains(reinterpret_cast<std::uint64_t>(&::getauxval));
}

/// One thread at a time reads the map. Another that would need to goes without.
class MapReader {
 public:
  /// Readings that may find nothing take at most a hundredth of the time, past a first allowance.
  bool is_rested(std::uint64_t unless_within_ns = 0) const {
    constexpr std::uint64_t allowance_ns = 2'000'000'000;
    const std::uint64_t time_ns = kernel_clock_ns(CLOCK_MONOTONIC);
    return rested_ns_ < time_ns + allowance_ns && read_ns_ + unless_within_ns < time_ns;
  }

  /// `unloaded` is the fingerprint of a binary that is known to be gone.
  void read(const Writer& writer, std::uint64_t unloaded = 0) {
    if (is_busy_.exchange(true)) return;
    const std::uint64_t begin_cpu_ns = kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    begin_ns_ = kernel_clock_ns(CLOCK_MONOTONIC);
    unloaded_ = unloaded;
    ++reading_;
    memory_.open(this_thread.tid);
    // Emulators translate only the first, but that is empty once the main thread has ended.
    if (read_file(writer, "/proc/self/maps") || read_file(writer, "/proc/thread-self/maps")) forget_unseen();
    rested_ns_ = std::max(rested_ns_.load(), begin_ns_) +
                 100 * (kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID) - begin_cpu_ns);
    is_busy_ = false;
  }

  /// The thread that was reading has not come along.
  void forget_other_threads() { is_busy_ = false; }

 private:
  bool read_file(const Writer& writer, const char* path) {
    const long file = system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    const bool is_whole = read_lines(writer, file);
    system_call(SYS_close, file);
    return is_whole;
  }

  bool read_lines(const Writer& writer, long file) {
    bool has_lines = false;
    for (std::size_t kept = 0;;) {
      const long bytes = system_call(SYS_read, file, text_.data() + kept, text_.size() - kept);
      if (bytes <= 0) return bytes == 0 && has_lines;
      const char* line = text_.data();
      const char* end = line + kept + bytes;
      for (const char* next = line + kept; next != end; ++next) {
        if (*next != '\n') continue;
        note(writer, MapsLine(line, next));
        line = next + 1;
        has_lines = true;
      }
      for (kept = 0; line != end;) text_[kept++] = *line++;
    }
  }

  void note(const Writer& writer, const MapsLine& line) {
    if (line.file_offset == 0 && (line.inode != 0 || line.is_code)) file_start_ = {line.inode, line.begin};
    if (!line.is_code) return;
    // It may have had samples since the last reading, unless other code was there.
    MappingBody mapping{line.begin, line.end, line.file_offset, read_ns_};
    std::size_t place = used_regions;
    for (std::size_t index = 0; index < used_regions; ++index) {
      CodeRegion known;
      if (!code_regions[index].load(known)) continue;
      if (known.begin == line.begin && known.end == line.end && known.inode == line.inode &&
          (unloaded_ == 0 || known.fingerprint != unloaded_)) {
        seen_in_[index] = reading_;
        return;
      }
      const bool is_replaced = known.begin < line.end && line.begin < known.end;
      if (is_replaced) {
        mapping.since_ns = begin_ns_;
        code_regions[index].store({});
      }
      if (is_replaced || known.end == 0) place = index;
    }
    CodeRegion region{line.begin, line.end, line.inode};
    region.is_lasting = !may_be_unloaded(region);
    if (file_start_.first == line.inode) read_binary(memory_, file_start_.second, region, mapping);
    mapping.frame_index = region.frame_index;
    if (place == most_regions || !writer.send(MessageKind::mapping, bytes_of(mapping), line.path)) return;
    code_regions[place].store(region);
    seen_in_[place] = reading_;
    if (place == used_regions) ++used_regions;
  }

  void forget_unseen() {
    for (std::size_t index = 0; index < used_regions; ++index) {
      if (seen_in_[index] != reading_) code_regions[index].store({});
    }
    read_ns_ = begin_ns_;
  }

  std::atomic<bool> is_busy_ = false;
  std::atomic<std::uint64_t> rested_ns_ = 0;
  std::atomic<std::uint64_t> read_ns_ = 0;  ///< when the last whole reading began
  std::uint64_t begin_ns_ = 0;
  std::uint64_t unloaded_ = 0;
  std::pair<std::uint64_t, std::uint64_t> file_start_;  ///< the inode and address of the latest
  std::uint32_t reading_ = 0;
  ProcessMemory memory_;
  std::array<char, 8192> text_{};
  std::array<std::uint32_t, most_regions> seen_in_{};
};
constinit MapReader map_reader;

bool find_known_code(std::uint64_t address, CodeRegion& region) {
  for (std::size_t index = 0, count = used_regions; index < count; ++index) {
    if (code_regions[index].load(region) && region.contains(address)) return true;
  }
  region = {};
  return false;
}

}  // namespace

bool find_code(const Writer& writer, ProcessMemory& memory, std::uint64_t address, CodeRegion& region) {
  constexpr std::uint64_t lowest_code = 4096, generated_code_ns = 1'000'000'000;
  const auto is_current = [&] {
    return region.header == 0 || region.is_lasting ||
           fingerprint_at(memory, region.header) == region.fingerprint;
  };
  if (!find_known_code(address, region)) {
    if (address < lowest_code || address >> 56 != 0 || !map_reader.is_rested()) return false;
    map_reader.read(writer);
  } else if (!is_current()) {
    map_reader.read(writer, region.fingerprint);
  } else if (region.header == 0 && map_reader.is_rested(generated_code_ns)) {
    map_reader.read(writer);  // nothing else tells whether a library has taken its place
  } else {
    return true;
  }
  return find_known_code(address, region) && is_current();
}

void show_code(const Writer& writer, std::uint64_t address) {
  if (last_shown_region.contains(address)) return;
  if (!is_any_code_shown) is_any_code_shown = true;
  if (!find_known_code(address, last_shown_region) && map_reader.is_rested()) map_reader.read(writer);
}

void show_code(std::uint64_t address) {
  if (const Writer writer{}) show_code(writer, address);
}

void show_code_now(const Writer& writer, std::uint64_t address) {
  is_any_code_shown = true;
  if (CodeRegion region; !find_known_code(address, region)) map_reader.read(writer);
}

void read_code_map() {
  if (const Writer writer{}) map_reader.read(writer);
}

bool has_shown_code() { return is_any_code_shown; }

void inherit_code_map() {
  is_any_code_shown = false;
  map_reader.forget_other_threads();
}

}  // namespace headroom::probe
