#include "io/paraver/field_index.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace headroom::paraver {
namespace {

using Offset = FieldIndex::Offset;

/// What a scanner may write behind its last result.
constexpr std::size_t scan_overrun = 40;

/// One bit for each of 64 bytes.
struct ByteClasses {
  std::uint64_t colons = 0;
  std::uint64_t newlines = 0;
  std::uint64_t digits = 0;
};

struct IndexOutput {
  Offset* starts;
  Offset* first_field;
  std::uint8_t* is_odd;
};

using EightPlaces = Offset __attribute__((vector_size(16)));

/// For each byte, the places of its set bits.
constexpr auto places_of_bits = [] {
  std::array<std::array<Offset, 8>, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::size_t count = 0;
    for (Offset bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) table[byte][count++] = bit;
    }
  }
  return table;
}();

struct PortableScanner {
  static ByteClasses classify(const char* bytes) {
    ByteClasses classes;
    for (int group = 0; group < 64; group += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, bytes + group, sizeof word);
      classes.colons |= bytes_near(word, ':', 1) << group;
      classes.newlines |= bytes_near(word, '\n', 1) << group;
      classes.digits |= bytes_near(word, '0', 10) << group;
    }
    return classes;
  }

  /// Writes `base` plus the place of each set bit, and up to 32 numbers of no meaning behind them.
  static void write_places(std::uint64_t bits, std::size_t base, Offset* out) {
#pragma GCC unroll 8
    for (std::uint32_t group = 0; group < 64; group += 8) {
      const auto byte = static_cast<std::uint8_t>(bits >> group);
      EightPlaces places;
      std::memcpy(&places, places_of_bits[byte].data(), sizeof places);
      places += static_cast<Offset>(base + group);
      std::memcpy(out, &places, sizeof places);
      out += std::popcount(byte);
    }
  }

  /// Writes for each newline how many separators there are up to it, plus `fields`. Three at a time, there or
  /// not: few blocks have more, so the loop is predicted well.
  static void write_line_ends(std::uint64_t newlines, std::uint64_t separators, std::size_t fields,
                              Offset* out) {
    do {
#pragma GCC unroll 3
      for (int line = 0; line < 3; ++line) {
        *out++ = static_cast<Offset>(fields + std::popcount(separators & (newlines ^ (newlines - 1))));
        newlines &= newlines - 1;
      }
    } while (newlines != 0);
  }

  /// One bit for each byte of `word` whose XOR with `character` is below `limit`.
  static std::uint64_t bytes_near(std::uint64_t word, std::uint64_t character, std::uint64_t limit) {
    constexpr std::uint64_t ones = 0x0101010101010101;
    word ^= ones * character;
    const std::uint64_t reach_limit = ((word & ones * 0x7f) + ones * (0x80 - limit)) | word;
    return (~reach_limit >> 7 & ones) * 0x0102040810204080 >> 56;
  }
};

/// Returns the number of lines.
template <class Scanner>
std::size_t scan_fields(std::string_view text, IndexOutput out) {
  std::size_t fields = 0;
  std::size_t lines = 0;
  std::uint64_t follows_separator = 1;
  const auto scan_block = [&](std::size_t base, std::uint64_t in_text) {
    const ByteClasses bytes = Scanner::classify(text.data() + base);
    const std::uint64_t separators = (bytes.colons | bytes.newlines) & in_text;
    const std::uint64_t newlines = bytes.newlines & in_text;
    Scanner::write_places(separators, base + 1, out.starts + fields + 1);
    Scanner::write_line_ends(newlines, separators, fields, out.first_field + lines + 1);
    const std::uint64_t empty_fields = separators & (separators << 1 | follows_separator);
    for (std::uint64_t odd = (~(separators | bytes.digits) & in_text) | empty_fields; odd != 0;
         odd &= odd - 1) {
      out.is_odd[lines + std::popcount(newlines & ~odd & (odd - 1))] = 1;
    }
    follows_separator = separators >> 63;
    fields += std::popcount(separators);
    lines += std::popcount(newlines);
  };
  std::size_t base = 0;
  for (; base + 64 <= text.size(); base += 64) scan_block(base, ~0ULL);
  scan_block(base, (1ULL << (text.size() - base)) - 1);
  return lines;
}

#ifdef __x86_64__
#define HEADROOM_AVX2 gnu::target("avx2,bmi,bmi2,popcnt")
#define HEADROOM_AVX512 gnu::target("avx512bw,avx512vbmi2,bmi,bmi2,popcnt")

struct Avx2Scanner : PortableScanner {
  [[HEADROOM_AVX2]] static ByteClasses classify(const char* bytes) {
    ByteClasses classes;
#pragma GCC unroll 2
    for (int half = 0; half < 64; half += 32) {
      const __m256i text = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes + half));
      const __m256i digit = _mm256_sub_epi8(text, _mm256_set1_epi8('0'));
      classes.colons |= equal(text, _mm256_set1_epi8(':')) << half;
      classes.newlines |= equal(text, _mm256_set1_epi8('\n')) << half;
      classes.digits |= equal(digit, _mm256_min_epu8(digit, _mm256_set1_epi8(9))) << half;
    }
    return classes;
  }

  [[HEADROOM_AVX2]] static std::uint64_t equal(__m256i left, __m256i right) {
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(_mm256_cmpeq_epi8(left, right)));
  }
};

struct Avx512Scanner {
  [[HEADROOM_AVX512]] static ByteClasses classify(const char* bytes) {
    const __m512i text = _mm512_loadu_si512(bytes);
    return {_mm512_cmpeq_epi8_mask(text, _mm512_set1_epi8(':')),
            _mm512_cmpeq_epi8_mask(text, _mm512_set1_epi8('\n')),
            _mm512_cmplt_epu8_mask(_mm512_sub_epi8(text, _mm512_set1_epi8('0')), _mm512_set1_epi8(10))};
  }

  [[HEADROOM_AVX512]] static void write_places(std::uint64_t bits, std::size_t base, Offset* out) {
    static constexpr auto all_places = [] {
      std::array<std::uint8_t, 64> places{};
      std::iota(places.begin(), places.end(), 0);
      return places;
    }();
    const __m512i places = _mm512_maskz_compress_epi8(bits, _mm512_loadu_si512(all_places.data()));
    const __m256i low = _mm512_maskz_extracti64x4_epi64(0xf, places, 0);
    const __m512i bases = _mm512_set1_epi16(static_cast<short>(base));
    _mm512_storeu_si512(out, _mm512_add_epi16(_mm512_cvtepu8_epi16(low), bases));
    if (std::popcount(bits) > 32) [[unlikely]] {
      const __m256i high = _mm512_maskz_extracti64x4_epi64(0xf, places, 1);
      _mm512_storeu_si512(out + 32, _mm512_add_epi16(_mm512_cvtepu8_epi16(high), bases));
    }
  }

  [[HEADROOM_AVX512]] static void write_line_ends(std::uint64_t newlines, std::uint64_t separators,
                                                  std::size_t fields, Offset* out) {
    write_places(_pext_u64(newlines, separators), fields + 1, out);
  }
};

[[HEADROOM_AVX2, gnu::flatten]] std::size_t scan_with_avx2(std::string_view text, IndexOutput out) {
  return scan_fields<Avx2Scanner>(text, out);
}

[[HEADROOM_AVX512, gnu::flatten]] std::size_t scan_with_avx512(std::string_view text, IndexOutput out) {
  return scan_fields<Avx512Scanner>(text, out);
}
#endif

std::size_t scan_with([[maybe_unused]] FieldIndex::Scanner scanner, std::string_view text, IndexOutput out) {
#ifdef __x86_64__
  if (scanner == FieldIndex::Scanner::avx512) return scan_with_avx512(text, out);
  if (scanner == FieldIndex::Scanner::avx2) return scan_with_avx2(text, out);
#endif
  return scan_fields<PortableScanner>(text, out);
}

}  // namespace

std::vector<FieldIndex::Scanner> FieldIndex::scanners() {
  std::vector<Scanner> found{Scanner::portable};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) found.push_back(Scanner::avx2);
  if (__builtin_cpu_supports("avx512vbmi2")) found.push_back(Scanner::avx512);
#endif
  return found;
}

FieldIndex::FieldIndex(Scanner scanner)
    : scanner_(scanner),
      starts_(largest_text + scan_overrun),
      first_field_(largest_text + scan_overrun),
      is_odd_(largest_text) {
  for (std::vector<Line>& lines : by_kind_) lines.resize(largest_text);
}

void FieldIndex::build(std::string_view text) {
  const IndexOutput out{starts_.data(), first_field_.data(), is_odd_.data()};
  const std::size_t line_count = scan_with(scanner_, text, out);
  for (std::size_t kind = 0; kind < kind_count; ++kind) ends_[kind] = by_kind_[kind].data();
  for (std::size_t number = 0; number < line_count; ++number) {
    const Offset first = out.first_field[number];
    const auto digit = static_cast<unsigned>(text[out.starts[first]] - '0');
    *ends_[digit < kind_count ? digit : 0]++ = {
        first, static_cast<Offset>(out.first_field[number + 1] - first), out.is_odd[number] == 0};
  }
  std::fill_n(out.is_odd, line_count, 0);
}

}  // namespace headroom::paraver
