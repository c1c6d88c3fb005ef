#include <fmt/format.h>

#include "io/paraver/view_text.hpp"
#include "io/text/table_text.hpp"

namespace headroom::paraver {
namespace {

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

void write_histogram(const HistogramTable& table, HistogramStyle style, const TextSink& sink) {
  HistogramWriter writer(style.decimals, sink);
  for (std::size_t plane = 0; plane < table.planes.size(); ++plane) {
    if (!style.has_only_selected_plane || plane == table.selected_plane)
      writer.write_plane(table, table.planes[plane]);
  }
  writer.flush();
}

}  // namespace headroom::paraver
