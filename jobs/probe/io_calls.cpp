// Wrappers of the functions of libc that do I/O, and of those that wait but are not in `watched_calls`.
//
// All their arguments are integers or pointers, and at most six, so one signature passes on any. That also
// serves the variadic ones, and the variants for large files and for _FORTIFY_SOURCE, which headers may hide.

#include "jobs/probe/io_calls.hpp"

#include <aio.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <climits>
#include <cstdio>
#include <span>

#include "jobs/probe/calls.hpp"
#include "jobs/probe/files.hpp"
#include "jobs/probe/timers.hpp"
#include "jobs/probe/waits.hpp"

/// The linker's bounds of the section that holds the NextFunction of each wrapper here.
extern "C" [[gnu::visibility("hidden")]] headroom::probe::NextFunction __start_headroom_io_calls[],
    __stop_headroom_io_calls[];

namespace headroom::probe {
namespace {

constexpr SampledState in_io = SampledState::blocked_in_io;
constexpr SampledState on_lock = SampledState::blocked_on_lock;
constexpr SampledState asleep = SampledState::sleeping;

int as_int(long word) { return static_cast<int>(word); }
std::uint64_t as_bytes(long result) { return static_cast<std::uint64_t>(std::max(result, 0L)); }

template <class Item>
Item* as_pointer(long word) {
  return reinterpret_cast<Item*>(word);  // NOLINT(performance-no-int-to-ptr): it was one
}

int descriptor_of_stream(long stream) { return stream != 0 ? as_pointer<FILE>(stream)->_fileno : -1; }

[[gnu::always_inline]] inline long pass(SampledState state, NextFunction& next, auto... arguments) {
  std::uint64_t duration_ns = 0;
  return wait_clock.account ? call_waiting<long>(state, next, duration_ns, arguments...)
                            : next.call<long>(arguments...);
}

[[gnu::always_inline]] inline long pass_wait(SampledState state, NextFunction& next, auto... arguments) {
  const SamplingHold hold;
  return pass(state, next, arguments...);
}

[[gnu::always_inline]] inline long use_file(std::uint16_t function, int descriptor, NextFunction& next,
                                            auto... arguments) {
  if (!is_collecting()) return pass(in_io, next, arguments...);
  FileCall call{function, descriptor, file_name_of(descriptor)};
  const long result = call_waiting<long>(in_io, next, call.duration_ns, arguments...);
  if (function < first_upkeep_function) call.bytes = as_bytes(result);
  note_file_call(call, HEADROOM_RETURN_ADDRESS);
  if (function == file_function("fsync"))
    note_call(watched("fsync"), HEADROOM_RETURN_ADDRESS, call.duration_ns);
  return result;
}

/// Between two files, each gets half the time.
[[gnu::always_inline]] inline long copy_file(std::uint16_t function, int from, int to, NextFunction& next,
                                             auto... arguments) {
  if (!is_collecting()) return pass(in_io, next, arguments...);
  std::uint64_t duration_ns = 0;
  const long result = call_waiting<long>(in_io, next, duration_ns, arguments...);
  const std::uint64_t source = file_name_of(from);
  const std::uint64_t target = file_name_of(to);
  if (source != 0 && target != 0) duration_ns /= 2;
  note_file_call({function, from, source, as_bytes(result), duration_ns}, HEADROOM_RETURN_ADDRESS);
  note_file_call({static_cast<std::uint16_t>(function + first_writing_function), to, target, as_bytes(result),
                  duration_ns},
                 HEADROOM_RETURN_ADDRESS);
  return result;
}

[[gnu::always_inline]] inline long open_file(std::uint16_t function, NextFunction& next, auto... arguments) {
  const bool counts = is_collecting();
  FileCall call{function};
  const long result = this_thread.channel ? call_waiting<long>(in_io, next, call.duration_ns, arguments...)
                                          : next.call<long>(arguments...);
  call.descriptor = function == file_function("fopen") ? descriptor_of_stream(result) : as_int(result);
  forget_descriptor(call.descriptor);
  if (counts) call.name = file_name_of(call.descriptor);
  note_file_call(call, HEADROOM_RETURN_ADDRESS);
  return result;
}

/// The descriptor is forgotten first, as another thread may get it at once.
[[gnu::always_inline]] inline long close_file(int descriptor, NextFunction& next, long argument) {
  FileCall call{.function = file_function("close"), .name = known_file_name_of(descriptor)};
  forget_descriptor(descriptor);
  if (!is_collecting()) return pass(in_io, next, argument);
  const long result = call_waiting<long>(in_io, next, call.duration_ns, argument);
  note_file_call(call, HEADROOM_RETURN_ADDRESS);
  return result;
}

long replace_descriptors(long first, long last, NextFunction& next, auto... arguments) {
  const long result = next.call<long>(arguments...);
  forget_descriptors(static_cast<unsigned>(first), static_cast<unsigned>(last));
  return result;
}

/// libc's own threads do the transfer, so it counts when the program asks for its result.
[[gnu::always_inline]] inline long finish_request(NextFunction& next, long request) {
  const long result = next.call<long>(request);
  const aiocb& done = *as_pointer<const aiocb>(request);
  // glibc marks the requests of the variants for large files by a high bit.
  const int operation = done.aio_lio_opcode % 128;
  if (!is_collecting() || (operation != LIO_READ && operation != LIO_WRITE)) return result;
  note_file_call({operation == LIO_READ ? file_function("aio_read") : file_function("aio_write"),
                  done.aio_fildes, file_name_of(done.aio_fildes), as_bytes(result)},
                 HEADROOM_RETURN_ADDRESS);
  return result;
}

}  // namespace

#define HEADROOM_NEXT(name) \
  [[gnu::section("headroom_io_calls"), gnu::used]] static constinit NextFunction next_##name(#name);
#define HEADROOM_WORDS a, b, c, d, e, f
#define HEADROOM_WRAP_AS(symbol, name, call)                                                          \
  HEADROOM_NEXT(name)                                                                                 \
  HEADROOM_EXPORT long wrap_##name(long, long, long, long, long, long) asm(symbol);                   \
  long wrap_##name(long a, [[maybe_unused]] long b, [[maybe_unused]] long c, [[maybe_unused]] long d, \
                   [[maybe_unused]] long e, [[maybe_unused]] long f) {                                \
    NextFunction& next = next_##name;                                                                 \
    return call;                                                                                      \
  }
#define HEADROOM_WRAP(name, call) HEADROOM_WRAP_AS(#name, name, call)
#define HEADROOM_WRAP_WORD(name, version, call) \
  HEADROOM_FOR_LIBC_ONLY(name, version) HEADROOM_WRAP_AS("headroom_" #name, name, call)
#define HEADROOM_WRAP_USE(name, function) \
  HEADROOM_WRAP(name, use_file(file_function(#function), as_int(a), next, HEADROOM_WORDS))
#define HEADROOM_WRAP_COPY(name, function, from, to) \
  HEADROOM_WRAP(name, copy_file(file_function(#function), as_int(from), as_int(to), next, HEADROOM_WORDS))
#define HEADROOM_WRAP_OPEN(name, function) \
  HEADROOM_WRAP(name, open_file(file_function(#function), next, a, b, c, d))
#define HEADROOM_WRAP_IO(name) HEADROOM_WRAP(name, pass(in_io, next, HEADROOM_WORDS))
#define HEADROOM_WRAP_WAIT(name, state) HEADROOM_WRAP(name, pass_wait(state, next, HEADROOM_WORDS))

HEADROOM_WRAP_USE(read, read)
HEADROOM_WRAP_USE(__read_chk, read)
HEADROOM_WRAP_USE(pread, pread)
HEADROOM_WRAP_USE(pread64, pread)
HEADROOM_WRAP_USE(__pread_chk, pread)
HEADROOM_WRAP_USE(__pread64_chk, pread)
HEADROOM_WRAP_USE(readv, readv)
HEADROOM_WRAP_USE(preadv, preadv)
HEADROOM_WRAP_USE(preadv64, preadv)
HEADROOM_WRAP_USE(write, write)
HEADROOM_WRAP_USE(pwrite, pwrite)
HEADROOM_WRAP_USE(pwrite64, pwrite)
HEADROOM_WRAP_USE(writev, writev)
HEADROOM_WRAP_USE(pwritev, pwritev)
HEADROOM_WRAP_USE(pwritev64, pwritev)
HEADROOM_WRAP_USE(fsync, fsync)
HEADROOM_WRAP_USE(fdatasync, fdatasync)
HEADROOM_WRAP_USE(sync_file_range, sync_file_range)
HEADROOM_WRAP_USE(ftruncate, ftruncate)
HEADROOM_WRAP_USE(ftruncate64, ftruncate)
HEADROOM_WRAP_USE(fallocate, fallocate)
HEADROOM_WRAP_USE(fallocate64, fallocate)
HEADROOM_WRAP_USE(posix_fallocate, fallocate)
HEADROOM_WRAP_USE(posix_fallocate64, fallocate)
HEADROOM_WRAP_COPY(sendfile, sendfile, b, a)
HEADROOM_WRAP_COPY(sendfile64, sendfile, b, a)
HEADROOM_WRAP_WORD(splice, HEADROOM_GLIBC_2_5,
                   copy_file(file_function("splice"), as_int(a), as_int(c), next, HEADROOM_WORDS))
HEADROOM_WRAP(aio_return, finish_request(next, a))
HEADROOM_WRAP(aio_return64, finish_request(next, a))

HEADROOM_WRAP_OPEN(open, open)
HEADROOM_WRAP_OPEN(open64, open)
HEADROOM_WRAP_OPEN(__open_2, open)
HEADROOM_WRAP_OPEN(__open64_2, open)
HEADROOM_WRAP_OPEN(openat, open)
HEADROOM_WRAP_OPEN(openat64, open)
HEADROOM_WRAP_OPEN(__openat_2, open)
HEADROOM_WRAP_OPEN(__openat64_2, open)
HEADROOM_WRAP_OPEN(creat, open)
HEADROOM_WRAP_OPEN(creat64, open)
HEADROOM_WRAP_OPEN(fopen, fopen)
HEADROOM_WRAP_OPEN(fopen64, fopen)
HEADROOM_WRAP_OPEN(freopen, fopen)
HEADROOM_WRAP_OPEN(freopen64, fopen)
HEADROOM_WRAP(close, close_file(as_int(a), next, a))
HEADROOM_WRAP(dup2, replace_descriptors(b, b, next, a, b))
HEADROOM_WRAP(dup3, replace_descriptors(b, b, next, a, b, c))
// A directory's descriptor is the first member of its stream.
HEADROOM_WRAP(closedir, close_file(a != 0 ? *as_pointer<int>(a) : -1, next, a))
HEADROOM_WRAP(pclose, (forget_descriptor(descriptor_of_stream(a)), pass_wait(asleep, next, a)))

HEADROOM_WRAP_WORD(access, HEADROOM_FIRST_GLIBC, pass(in_io, next, HEADROOM_WORDS))
HEADROOM_WRAP_IO(mkdir)
HEADROOM_WRAP_IO(opendir)
HEADROOM_WRAP_WORD(rename, HEADROOM_FIRST_GLIBC, pass(in_io, next, HEADROOM_WORDS))
HEADROOM_WRAP_WORD(unlink, HEADROOM_FIRST_GLIBC, pass(in_io, next, HEADROOM_WORDS))
HEADROOM_WRAP_IO(unlinkat)
HEADROOM_WRAP_IO(msync)
HEADROOM_WRAP_IO(syncfs)
HEADROOM_WRAP_WORD(recv, HEADROOM_FIRST_GLIBC, pass(in_io, next, HEADROOM_WORDS))
HEADROOM_WRAP_IO(__recv_chk)
HEADROOM_WRAP_IO(recvfrom)
HEADROOM_WRAP_IO(__recvfrom_chk)
HEADROOM_WRAP_IO(recvmsg)
HEADROOM_WRAP_WORD(send, HEADROOM_FIRST_GLIBC, pass(in_io, next, HEADROOM_WORDS))
HEADROOM_WRAP_IO(sendto)
HEADROOM_WRAP_IO(sendmsg)
HEADROOM_WRAP_WORD(accept, HEADROOM_FIRST_GLIBC, pass_wait(in_io, next, HEADROOM_WORDS))
HEADROOM_WRAP_WAIT(accept4, in_io)
HEADROOM_WRAP_WORD(connect, HEADROOM_FIRST_GLIBC, pass_wait(in_io, next, HEADROOM_WORDS))
HEADROOM_WRAP_WAIT(aio_suspend, in_io)
HEADROOM_WRAP_WAIT(aio_suspend64, in_io)
HEADROOM_WRAP_WAIT(ppoll, in_io)
HEADROOM_WRAP_WAIT(__ppoll_chk, in_io)
HEADROOM_WRAP_WAIT(pselect, in_io)
HEADROOM_WRAP_WAIT(epoll_pwait, in_io)
HEADROOM_WRAP(__poll_chk, as_int(c) == 0 ? next.call<long>(a, b, c, d) : pass_wait(in_io, next, a, b, c, d))
HEADROOM_WRAP_WORD(flock, HEADROOM_FIRST_GLIBC, pass_wait(on_lock, next, HEADROOM_WORDS))
HEADROOM_WRAP_WAIT(semop, on_lock)
HEADROOM_WRAP_WAIT(pthread_mutex_timedlock, on_lock)
HEADROOM_WRAP_WAIT(pthread_timedjoin_np, on_lock)
HEADROOM_WRAP_WORD(wait, HEADROOM_FIRST_GLIBC, pass_wait(asleep, next, HEADROOM_WORDS))
HEADROOM_WRAP_WAIT(wait3, asleep)
HEADROOM_WRAP_WAIT(wait4, asleep)
HEADROOM_WRAP_WAIT(waitid, asleep)
// Without a hold, whose mask the command would inherit.
HEADROOM_WRAP_WORD(system, HEADROOM_FIRST_GLIBC, pass(asleep, next, a))

#if __GLIBC_PREREQ(2, 27)
HEADROOM_WRAP_USE(preadv2, preadv)
HEADROOM_WRAP_USE(preadv64v2, preadv)
HEADROOM_WRAP_USE(pwritev2, pwritev)
HEADROOM_WRAP_USE(pwritev64v2, pwritev)
HEADROOM_WRAP_COPY(copy_file_range, copy_file_range, a, c)
#endif
#if __GLIBC_PREREQ(2, 30)
HEADROOM_WRAP_IO(statx)
HEADROOM_WRAP_WAIT(sem_clockwait, on_lock)
HEADROOM_WRAP_WAIT(pthread_mutex_clocklock, on_lock)
#endif
#if __GLIBC_PREREQ(2, 33)
HEADROOM_WRAP_WORD(stat, "GLIBC_2.33", pass(in_io, next, HEADROOM_WORDS))
HEADROOM_WRAP_IO(stat64)
HEADROOM_WRAP_WORD(lstat, "GLIBC_2.33", pass(in_io, next, HEADROOM_WORDS))
HEADROOM_WRAP_IO(lstat64)
HEADROOM_WRAP_IO(fstatat)
HEADROOM_WRAP_IO(fstatat64)
#else
HEADROOM_WRAP_IO(__xstat)
HEADROOM_WRAP_IO(__xstat64)
HEADROOM_WRAP_IO(__lxstat)
HEADROOM_WRAP_IO(__lxstat64)
HEADROOM_WRAP_IO(__fxstatat)
HEADROOM_WRAP_IO(__fxstatat64)
#endif
#if __GLIBC_PREREQ(2, 34)
HEADROOM_WRAP(close_range, replace_descriptors(a, b, next, a, b, c))
HEADROOM_WRAP(closefrom, replace_descriptors(a, UINT_MAX, next, a))
#endif

// stdio makes its system calls inside libc, where no preloaded function is seen, but through tables of
// functions: these three are in the table of each kind of stream. With ours in their place, all of stdio is
// counted, and a call that only fills a buffer costs nothing more.
HEADROOM_NEXT(_IO_file_read)
HEADROOM_NEXT(_IO_file_write)
HEADROOM_NEXT(_IO_file_close)

namespace {

long read_stream(long stream, long buffer, long bytes) {
  return use_file(file_function("read"), descriptor_of_stream(stream), next__IO_file_read, stream, buffer,
                  bytes);
}
long write_stream(long stream, long buffer, long bytes) {
  return use_file(file_function("write"), descriptor_of_stream(stream), next__IO_file_write, stream, buffer,
                  bytes);
}
long close_stream(long stream) {
  return close_file(descriptor_of_stream(stream), next__IO_file_close, stream);
}

/// libc's initialised data, and the pages of it that the loader has made read-only.
struct LibcData {
  std::array<std::span<void*>, 4> segments;
  std::uintptr_t protected_begin = 0;
  std::uintptr_t protected_end = 0;
};

int find_libc_data(dl_phdr_info* binary, std::size_t /*size*/, void* found) {
  const auto code = reinterpret_cast<std::uintptr_t>(next__IO_file_write.address());
  const std::uintptr_t page_mask = ~(::getauxval(AT_PAGESZ) - 1);
  LibcData data;
  bool is_libc = false;
  for (std::size_t count = 0; const ElfW(Phdr) & segment : std::span(binary->dlpi_phdr, binary->dlpi_phnum)) {
    const std::uintptr_t begin = binary->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO) {
      data.protected_begin = begin & page_mask;
      data.protected_end = (begin + segment.p_memsz) & page_mask;
    }
    if (segment.p_type != PT_LOAD) continue;
    is_libc = is_libc || code - begin < segment.p_memsz;
    if ((segment.p_flags & PF_W) != 0 && begin % sizeof(void*) == 0 && count < data.segments.size())
      data.segments[count++] = {as_pointer<void*>(static_cast<long>(begin)),
                                segment.p_filesz / sizeof(void*)};
  }
  if (is_libc) *static_cast<LibcData*>(found) = data;
  return is_libc ? 1 : 0;
}

}  // namespace

void look_up_io_calls() {
  for (NextFunction* next = __start_headroom_io_calls; next != &__stop_headroom_io_calls[0]; ++next)
    next->address();
}

bool wrap_streams() {
  const std::array<std::pair<void*, void*>, 3> replacements{
      {{next__IO_file_read.address(), reinterpret_cast<void*>(&read_stream)},
       {next__IO_file_write.address(), reinterpret_cast<void*>(&write_stream)},
       {next__IO_file_close.address(), reinterpret_cast<void*>(&close_stream)}}};
  LibcData data;
  if (std::ranges::any_of(replacements, [](const auto& pair) { return !pair.first; }) ||
      ::dl_iterate_phdr(find_libc_data, &data) == 0)
    return false;
  const auto protect = [&](int access) {
    return ::mprotect(as_pointer<void>(static_cast<long>(data.protected_begin)),
                      data.protected_end - data.protected_begin, access) == 0;
  };
  if (!protect(PROT_READ | PROT_WRITE)) return false;
  unsigned replaced = 0;
  for (const std::span<void*> segment : data.segments) {
    for (void*& word : segment) {
      for (std::size_t index = 0; index < replacements.size(); ++index) {
        if (word != replacements[index].first) continue;
        word = replacements[index].second;
        replaced |= 1U << index;
      }
    }
  }
  protect(PROT_READ);
  return replaced == (1U << replacements.size()) - 1;
}

bool is_watched_system_call(long number, long second_argument) {
  if (number != SYS_futex) return number == SYS_close || number == SYS_dup3;
  const int operation = as_int(second_argument) & FUTEX_CMD_MASK;
  return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET || operation == FUTEX_LOCK_PI;
}

long call_watched_system_call(NextFunction& next, long number, const std::array<long, 6>& words) {
  const auto [a, b, c, d, e, f] = words;
  if (number == SYS_futex) return pass_wait(on_lock, next, number, HEADROOM_WORDS);
  const long descriptor = number == SYS_close ? a : b;
  return replace_descriptors(descriptor, descriptor, next, number, a, b, c);
}

}  // namespace headroom::probe
