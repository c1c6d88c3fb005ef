#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Decimal digits into numbers, without a loop or a branch. Neighbours are joined into twos, fours and eights,
// by one multiplication each.

namespace headroom::paraver {

inline std::uint64_t eight_bytes(const char* text) {
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

/// The first digit is in the lowest byte; a zero byte counts as the digit 0.
inline std::uint64_t number_in_word(std::uint64_t word) {
  word = (word & 0x0f0f0f0f0f0f0f0f) * (10 << 8 | 1) >> 8;
  word = (word & 0x00ff00ff00ff00ff) * (100 << 16 | 1) >> 16;
  return (word & 0x0000ffff0000ffff) * (10000ULL << 32 | 1) >> 32;
}

inline constexpr std::size_t most_quick_digits = 16;

/// The number in the `digits` before `end`. All most_quick_digits bytes before `end` are read.
inline std::uint64_t number_before(const char* end, std::size_t digits) {
  // A window that slides over this keeps the low bits of the digits, and nothing of what is before them.
  alignas(32) static constexpr std::array<std::uint64_t, 4> masks{0, 0, 0x0f0f0f0f0f0f0f0f,
                                                                  0x0f0f0f0f0f0f0f0f};
  const char* const mask = reinterpret_cast<const char*>(masks.data()) + digits;
  const char* const text = end - most_quick_digits;
#ifdef __SSE2__
  const auto load = [](const char* bytes) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  };
  const __m128i ones = _mm_and_si128(load(text), load(mask));
  const __m128i twos = _mm_srli_epi16(_mm_mullo_epi16(ones, _mm_set1_epi16(10 << 8 | 1)), 8);
  const __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
  const __m128i eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
  const auto both = static_cast<std::uint64_t>(_mm_cvtsi128_si64(eights));
  return (both & UINT32_MAX) * 100'000'000 + (both >> 32);
#else
  return number_in_word(eight_bytes(text) & eight_bytes(mask)) * 100'000'000 +
         number_in_word(eight_bytes(text + 8) & eight_bytes(mask + 8));
#endif
}

}  // namespace headroom::paraver
