#include "io/report/render/picture_html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "io/report/render/escape.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t label_height_px = 14;

std::string label_html(std::string_view label) { return html_text(shortened(label, 100)); }

std::string css_colour(const Rgb& colour) { return fmt::format("#{:02x}", fmt::join(colour, "")); }

/// One a line, for the script that names the cell under the pointer.
std::string label_lines(const Texts& labels) {
  std::string lines;
  for (const std::string& label : labels) lines += label_html(label) + "&#10;";
  return lines;
}

/// At most `most` of the labels, each at the middle of its row or column. `side` is "top" or "left".
std::string placed_labels(const Texts& labels, std::size_t most, std::string_view side) {
  const std::size_t stride = (labels.size() + most - 1) / most;
  std::string html;
  for (std::size_t index = 0; index < labels.size(); index += stride) {
    html += fmt::format(R"(<span style="{}:{:.1f}%">{}</span>)", side,
                        100 * (static_cast<double>(index) + 0.5) / static_cast<double>(labels.size()),
                        label_html(labels[index]));
  }
  return html;
}

/// A bin "[1,200.50..1,300.00)" is marked on the axis by its start.
Texts axis_labels(Texts labels) {
  for (std::string& label : labels) {
    const std::size_t dots = label.find("..");
    if (!label.starts_with('[') || dots == std::string::npos) continue;
    std::string start = label.substr(1, dots - 1);
    std::erase(start, ',');
    char* end = nullptr;
    const double number = std::strtod(start.c_str(), &end);
    if (end != start.c_str()) label = brief_number(number);
  }
  return labels;
}

std::string time_ticks(double begin_s, double end_s) {
  const double length_s = end_s - begin_s;
  if (!(length_s > 0)) return "";
  const double decade = std::pow(10, std::floor(std::log10(length_s / 3)));
  const double step = decade * (length_s > 15 * decade ? 5 : length_s > 6 * decade ? 2 : 1);
  const auto [per_second, unit] = end_s >= 1      ? std::pair(1.0, "s")
                                  : end_s >= 1e-3 ? std::pair(1e3, "ms")
                                                  : std::pair(1e6, "µs");
  std::string html;
  for (int tick = 0; tick < 8; ++tick) {
    const double time_s = (std::ceil(begin_s / step) + tick) * step;
    if (time_s > end_s) break;
    html += fmt::format(R"(<span style="left:{:.1f}%">{:.9g} {}</span>)", 100 * (time_s - begin_s) / length_s,
                        time_s * per_second, unit);
  }
  return html;
}

std::string image_html(const Picture& picture, const ColourKey& key) {
  const std::size_t rows = picture.row_labels.size();
  const std::size_t row_px = std::clamp<std::size_t>(320 / rows, 1,
                                                     picture.lines_per_row > 1 ? 40
                                                     : rows <= 4               ? 24
                                                                               : 16);
  const bool is_timeline = picture.column_labels.empty();
  const Texts column_labels = axis_labels(picture.column_labels);
  const bool has_numbers_across = column_labels != picture.column_labels;
  const std::string axis =
      is_timeline ? time_ticks(picture.begin_s, picture.end_s) : placed_labels(column_labels, 16, "left");
  const std::string columns =
      is_timeline ? fmt::format(R"(data-begin="{}" data-end="{}")", picture.begin_s, picture.end_s)
                  : fmt::format(R"(data-columns="{}")", label_lines(picture.column_labels));
  return fmt::format(
      R"(<div class="picture"><div class="rows">{}</div><img alt="{}" style="height:{}px" data-rows="{}" {} )"
      R"(src="{}"><div class="{}">{}</div></div>)",
      placed_labels(picture.row_labels, rows * row_px / label_height_px, "top"), label_html(picture.title),
      rows * row_px, label_lines(picture.row_labels), columns, png_address(picture, key),
      is_timeline          ? "ticks"
      : has_numbers_across ? "columns short"
                           : "columns",
      axis);
}

/// The columns of all heat maps in one order, or none if a table of them would be too large or ambiguous.
Texts table_columns(const Pictures& block) {
  constexpr std::size_t most_columns = 20;
  Texts columns;
  for (const Picture& picture : block.pictures | std::views::reverse) {
    const Texts& labels = picture.column_labels;
    if (labels.empty() || labels.size() > most_columns || picture.rows.size() > 32) return {};
    for (const std::string& label : labels) {
      if (std::ranges::count(labels, label) > 1) return {};
      if (std::ranges::count(columns, label) == 0) columns.push_back(label);
    }
  }
  return columns.size() > most_columns ? Texts() : columns;
}

std::string shaded_cell(double value, std::string_view unit, const ColourKey& key) {
  if (is_absent(value)) return "<td></td>";
  const Rgb& colour = key.entries()[key.entry_of(value)].colour;
  const bool is_dark = colour[1] < 150;
  return fmt::format(R"(<td style="background:{}{}">{}</td>)", css_colour(colour),
                     is_dark ? ";color:#fff" : "",
                     unit == "%" ? fmt::format("{:.2f}", value) : brief_number(value));
}

std::string shaded_table_html(const Pictures& block, const Texts& columns, const ColourKey& key) {
  std::string html = R"(<div class="grid"><table class="shaded"><thead><tr><th></th><th></th>)";
  for (const std::string& label : columns)
    html += fmt::format(R"(<th title="{0}"><span>{0}</span></th>)", label_html(label));
  html += "</tr></thead>";
  for (const Picture& picture : block.pictures) {
    html += fmt::format(R"(<tbody><tr><th rowspan="{}">{}<p>{}</p></th></tr>)", picture.rows.size() + 1,
                        label_html(picture.title), html_text(shortened(picture.caption, 1000)));
    for (std::size_t row = 0; row < picture.rows.size(); ++row) {
      html += fmt::format("<tr><td>{}</td>", label_html(picture.row_labels[row]));
      for (const std::string& label : columns) {
        const Texts& own = picture.column_labels;
        const auto column = static_cast<std::size_t>(std::ranges::find(own, label) - own.begin());
        html += shaded_cell(column < own.size() ? picture.rows[row][column] : absent, block.unit, key);
      }
      html += "</tr>\n";
    }
    html += "</tbody>";
  }
  return html + "</table></div>";
}

std::string figures_html(const Pictures& block, const ColourKey& key) {
  std::string html;
  for (const Picture& picture : block.pictures) {
    if (picture.width() == 0) continue;
    html +=
        fmt::format("<figure><h4>{}</h4>{}<figcaption>{}</figcaption></figure>\n", label_html(picture.title),
                    image_html(picture, key), html_text(shortened(picture.caption, 1000)));
  }
  return html;
}

std::string swatch(const ColourKey::Entry& entry) {
  return fmt::format(R"(<i class="box" style="color:{}" title="{}"></i>)", css_colour(entry.colour),
                     label_html(entry.meaning));
}

std::string legend_html(const Pictures& block, const ColourKey& key) {
  const auto named = [](const ColourKey::Entry& entry) {
    return fmt::format("<span>{}{}</span>", swatch(entry), label_html(entry.meaning));
  };
  const bool is_gradient = block.names.empty() && key.entries().size() > 2;
  std::string html;
  for (const ColourKey::Entry& entry : key.entries() | std::views::drop(1))
    html += is_gradient ? swatch(entry) : named(entry);
  if (is_gradient) {
    html = fmt::format(R"(<span>{}{} <b class="gradient">{}</b> {} {}{}</span>)",
                       key.is_logarithmic() ? "≤ " : "", brief_number(key.amount_at(0)), html,
                       brief_number(key.amount_at(1)), label_html(block.unit),
                       key.is_logarithmic() ? " (logarithmic)" : "");
  }
  if (!block.blank_name.empty()) html += named(key.entries().front());
  return fmt::format(R"(<div class="legend">{}</div>)", html);
}

}  // namespace

std::string pictures_html(const Pictures& block) {
  const ColourKey key(block);
  const Texts columns = table_columns(block);
  return fmt::format(R"(<div class="pictures">{}{}</div>)", legend_html(block, key),
                     columns.empty() ? figures_html(block, key) : shaded_table_html(block, columns, key));
}

}  // namespace headroom::report
