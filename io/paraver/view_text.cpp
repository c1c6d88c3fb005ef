#include "io/paraver/view_text.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <utility>

#include "io/paraver/target_clones.hpp"
#include "io/text/table_text.hpp"

namespace headroom::paraver {
namespace {

constexpr std::size_t timeline_block_bytes = 256 << 10;
constexpr std::size_t row_name_room = 32;  // three numbers below most_trace_objects fit
constexpr std::uint64_t eight_digits_limit = 100'000'000;
constexpr std::uint64_t zero_characters = 0x3030303030303030;

/// The four digits of each number below 10,000, each in a byte, the first in the lowest.
constexpr auto four_digits = [] {
  std::array<std::uint32_t, 10'000> table{};
  for (std::uint32_t n = 0; n < table.size(); ++n)
    table[n] = n / 1000 | (n / 100 % 10) << 8 | (n / 10 % 10) << 16 | (n % 10) << 24;
  return table;
}();

std::uint64_t digits_in_word(std::uint64_t number) {
  const auto eight = static_cast<std::uint32_t>(number);
  return four_digits[eight / 10'000] | std::uint64_t{four_digits[eight % 10'000]} << 32;
}

char* write_word(char* out, std::uint64_t characters, int count) {
  std::memcpy(out, &characters, sizeof characters);
  return out + count;
}

/// Leaves out leading zeros, but keeps `fewest` digits.
char* write_leading_digits(char* out, std::uint64_t digits, int fewest) {
  const int zeros = std::countr_zero(digits | 1ULL << (64 - 8 * fewest)) / 8;
  return write_word(out, (digits | zero_characters) >> (8 * zeros), 8 - zeros);
}

/// `hundredths` has sixteen digits at most.
char* write_hundredths(char* out, std::uint64_t hundredths) {
  std::uint64_t low = 0;
  if (hundredths < eight_digits_limit) {
    low = digits_in_word(hundredths);
    out = write_leading_digits(out, low, 3);
  } else {
    low = digits_in_word(hundredths % eight_digits_limit);
    out = write_leading_digits(out, digits_in_word(hundredths / eight_digits_limit), 1);
    out = write_word(out, low | zero_characters, 8);
  }
  return write_word(out - 2, (low | zero_characters) >> 48 << 8 | '.', 3);
}

[[gnu::noinline]] char* write_unusual_number(char* out, double value) {
  return std::isnan(value) ? fmt::format_to(out, "-nan") : fmt::format_to(out, "{:.2f}", value);
}

/// A double is mantissa / 2^shift. Times 100 that still fits 64 bits, so it is rounded exactly, ties to even.
char* write_number(char* out, double value) {
  if (!(std::abs(value) < 1e13)) [[unlikely]] {
    return write_unusual_number(out, value);
  }
  constexpr std::uint64_t hidden_bit = 1ULL << 52;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  *out = '-';
  out += bits >> 63;
  const std::uint64_t shift = std::min<std::uint64_t>(1075 - (bits >> 52 & 0x7ff), 63);
  const std::uint64_t scaled = ((bits & (hidden_bit - 1)) | hidden_bit) * 100;
  const std::uint64_t below_half = (1ULL << (shift - 1)) - 1;
  return write_hundredths(out, (scaled + below_half + (scaled >> shift & 1)) >> shift);
}

char* write_whole_time(char* out, double time) {
  const fmt::format_int digits(static_cast<std::uint64_t>(time));
  return std::copy_n(digits.data(), digits.size(), out);
}

/// Whether a spreadsheet would run the label, or unquote it first. Negative numbers, with or without a unit,
/// are safe.
bool looks_like_formula(std::string_view label) {
  if (label.starts_with('"')) return true;
  if (label.find_first_of("=+-@") != 0) return false;
  return label[0] != '-' || label.find_first_of("0123456789") != 1 ||
         label.find_first_of("=+-@(|!", 1) != std::string_view::npos;
}

/// Where all cells are NaN, paramedir gives the lowest double for their maximum.
double written_total(const HistogramTotals& totals, std::size_t index) {
  const bool is_maximum = histogram_total_names[index] == std::string_view("Maximum");
  return is_maximum && is_absent(totals[index]) ? std::numeric_limits<double>::lowest() : totals[index];
}

class HistogramWriter {
 public:
  HistogramWriter(int decimals, const TextSink& sink) : decimals_(decimals), sink_(sink) {}

  void write_plane(const HistogramTable& table, const HistogramTable::Plane& plane) {
    if (!plane.label.empty()) {
      label(plane.label);
      text_.back() = '\n';
    }
    Labels rows(table.row_labels.begin(), table.row_labels.end());
    Labels columns;
    for (const HistogramIndex bin : plane.columns) columns.emplace_back(table.column_labels.at(bin));
    if (!table.is_vertical) return write_grid(rows, columns, plane.cells, plane.column_totals);
    std::vector<HistogramCell> turned = plane.cells;
    for (HistogramCell& cell : turned) std::swap(cell.row, cell.column);
    std::ranges::stable_sort(turned, {}, &HistogramCell::row);
    write_grid(columns, rows, turned, plane.row_totals);
  }

  void flush() {
    sink_(text_);
    text_.clear();
  }

 private:
  using Labels = std::vector<std::string_view>;

  void write_grid(const Labels& down, const Labels& across, std::span<const HistogramCell> cells,
                  const std::map<HistogramIndex, HistogramTotals>& totals) {
    label("");
    for (const std::string_view name : across) label(name);
    end_line();
    auto cell = cells.begin();
    for (HistogramIndex row = 0; row < down.size(); ++row) {
      label(down[row]);
      for (HistogramIndex column = 0; column < across.size(); ++column) {
        number(cell != cells.end() && cell->row == row && cell->column == column ? cell++->value : 0);
      }
      end_line();
    }
    end_line();
    for (std::size_t total = 0; total < histogram_total_names.size(); ++total) {
      label(histogram_total_names[total]);
      for (HistogramIndex column = 0; column < across.size(); ++column) {
        const auto found = totals.find(column);
        number(written_total(found == totals.end() ? totals_of_no_cells : found->second, total));
      }
      end_line();
    }
    end_line();
  }

  /// A spreadsheet splits a *.csv at commas or semicolons, so a cell can also begin after those.
  void label(std::string_view name) {
    while (!name.empty()) {
      const std::string_view cell = name.substr(0, std::min(name.find_first_of(",;"), name.size() - 1) + 1);
      if (looks_like_formula(cell)) text_ += '\'';
      text_ += printable(cell);
      name.remove_prefix(cell.size());
    }
    text_ += '\t';
  }

  void number(double value) {
    if (decimals_ == 2 || std::isnan(value)) {
      std::array<char, two_decimals_room> digits;
      text_.append(digits.data(), write_two_decimals(digits.data(), value));
    } else {
      fmt::format_to(std::back_inserter(text_), "{:.{}f}", value, decimals_);
    }
    text_ += '\t';
  }

  void end_line() {
    text_ += '\n';
    if (text_.size() > 256 << 10) flush();
  }

  int decimals_;
  const TextSink& sink_;
  std::string text_;
};

}  // namespace

char* write_two_decimals(char* out, double value) { return write_number(out, value); }

std::string timeline_row_name(const TraceHeader& trace, TraceLevel level, ObjectIndex object) {
  if (level != TraceLevel::cpu && level != TraceLevel::node) return trace.object_path(level, object);
  return object == 0 ? "0" : trace.object_path(level, object - 1);
}

[[HEADROOM_ALSO_WITH_BMI, gnu::flatten]] std::span<const Step> TimelineWriter::format_steps(
    std::string_view prefix, std::span<const Step> steps, Block& block) const {
  std::array<char, row_name_room> padded_prefix{};
  const std::size_t prefix_size = prefix.copy(padded_prefix.data(), padded_prefix.size());
  const std::optional<TimeScale> scale = scale_;
  char* const start = block.room.data();
  char* out = start + block.filled;
  std::size_t index = 0;
  for (; index + 1 < steps.size() && out < start + timeline_block_bytes; ++index) {
    const auto [begin, value] = steps[index];
    const double length = steps[index + 1].begin - begin;
    std::memcpy(out, padded_prefix.data(), padded_prefix.size());
    out += prefix_size;
    out = scale ? write_number(out, (*scale)(begin)) : write_whole_time(out, begin);
    *out++ = '\t';
    out = scale ? write_number(out, (*scale)(length)) : write_whole_time(out, length);
    *out++ = '\t';
    out = write_number(out, value);
    *out++ = '\n';
  }
  block.filled = static_cast<std::size_t>(out - start);
  return steps.subspan(index);
}

TimelineWriter::Block& TimelineWriter::open_block() {
  if (used_blocks_ == 0 || blocks_[used_blocks_ - 1].filled >= timeline_block_bytes) ++used_blocks_;
  if (used_blocks_ > blocks_.size())
    blocks_.push_back({std::string(timeline_block_bytes + row_name_room + 3 * two_decimals_room, '\0')});
  return blocks_[used_blocks_ - 1];
}

void TimelineWriter::write_row(std::string_view prefix, std::span<const Step> steps, const TextSink& sink) {
  while (steps.size() > 1) {
    steps = format_steps(prefix, steps, open_block());
    write_held(sink);
  }
}

void TimelineWriter::hold_row(std::string_view prefix, std::span<const Step> steps) {
  while (steps.size() > 1) steps = format_steps(prefix, steps, open_block());
}

void TimelineWriter::write_held(const TextSink& sink) {
  for (Block& block : std::span(blocks_).first(std::exchange(used_blocks_, 0)))
    sink({block.room.data(), std::exchange(block.filled, 0)});
}

void write_histogram(const HistogramTable& table, HistogramStyle style, const TextSink& sink) {
  HistogramWriter writer(style.decimals, sink);
  for (std::size_t plane = 0; plane < table.planes.size(); ++plane) {
    if (!style.has_only_selected_plane || plane == table.selected_plane)
      writer.write_plane(table, table.planes[plane]);
  }
  writer.flush();
}

}  // namespace headroom::paraver
