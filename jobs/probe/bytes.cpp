// The compiler copies and fills memory by calling these. The probe has its own, hidden from the program, so
// that its signal handler never enters the ones that a sanitizer puts in their place. Their stores are
// volatile, or the compiler would turn each into a call of itself.

#include <cstdint>
#include <cstring>

asm(".hidden memcpy, memmove, memset");

namespace {
using UnalignedWord [[gnu::aligned(1), gnu::may_alias]] = std::uint64_t;
}  // namespace

void* memcpy(void* to, const void* from, std::size_t bytes) noexcept {
  auto* target = static_cast<volatile char*>(to);
  const auto* source = static_cast<const char*>(from);
  std::size_t done = 0;
  for (; done + sizeof(UnalignedWord) <= bytes; done += sizeof(UnalignedWord))
    *reinterpret_cast<volatile UnalignedWord*>(target + done) =
        *reinterpret_cast<const UnalignedWord*>(source + done);
  for (; done < bytes; ++done) target[done] = source[done];
  return to;
}

void* memmove(void* to, const void* from, std::size_t bytes) noexcept {
  auto* target = static_cast<volatile char*>(to);
  const auto* source = static_cast<const char*>(from);
  if (to >= source + bytes || target + bytes <= source) return std::memcpy(to, from, bytes);
  for (std::size_t done = 0; done < bytes; ++done) {
    const std::size_t place = to < from ? done : bytes - 1 - done;
    target[place] = source[place];
  }
  return to;
}

void* memset(void* to, int value, std::size_t bytes) noexcept {
  for (std::size_t done = 0; done < bytes; ++done)
    static_cast<volatile char*>(to)[done] = static_cast<char>(value);
  return to;
}
