#include "io/report/render/block_html.hpp"

#include <fmt/format.h>

#include <array>

#include "io/report/render/escape.hpp"
#include "io/report/render/picture_html.hpp"

namespace headroom::report {
namespace {

/// Keeps the page bounded whatever names the input holds.
std::string safe(std::string_view text) { return html_text(shortened(text, 3000)); }

std::string attributes_of(const Text& text) {
  constexpr std::array style_classes{"",         " strong", " muted",     " code",
                                     " listing", " bound",  " predicted", " lead"};
  const std::string classes =
      fmt::format("{}{}{}{}", style_classes[static_cast<std::size_t>(text.style)], text.is_number ? " n" : "",
                  text.is_doubted ? " doubted" : "", is_absent(text.bar_pct) ? "" : " bar");
  std::string attributes = classes.empty() ? "" : fmt::format(R"( class="{}")", classes.substr(1));
  if (!text.hint.empty()) attributes += fmt::format(R"( title="{}")", safe(text.hint));
  if (!is_absent(text.bar_pct)) attributes += fmt::format(R"( style="--share:{:.0f}%")", text.bar_pct);
  return attributes;
}

std::string element(std::string_view tag, const Text& text, const std::string& more_attributes = {}) {
  const std::string content = text.link.empty()
                                  ? safe(text.text)
                                  : fmt::format(R"(<a href="#{}">{}</a>)", safe(text.link), safe(text.text));
  return fmt::format("<{0}{1}{2}>{3}{4}</{0}>", tag, attributes_of(text), more_attributes, content,
                     line_html(text.parts));
}

std::string head_html(const Grid& grid) {
  std::string html;
  if (!grid.column_groups.empty()) {
    html += R"(<tr class="groups">)";
    for (const auto& [title, span] : grid.column_groups)
      html += element("th", {title}, fmt::format(R"( colspan="{}")", span));
    html += "</tr>";
  }
  html += "<tr>";
  for (const Text& cell : grid.header) html += element("th", cell);
  return html + "</tr>";
}

std::string row_html(const Grid& grid, std::size_t index) {
  const Line& row = grid.rows[index];
  std::string html = grid.hottest_row == index ? R"(<tr class="hottest")" : "<tr";
  if (!grid.tree.empty() && grid.tree[index].depth > 0)
    html += fmt::format(R"( style="--depth:{}")", grid.tree[index].depth);
  html += !grid.tree.empty() && grid.tree[index].is_unfolded ? " data-open>" : ">";
  if (row.size() == 1 && grid.header.size() > 1)
    return html + element("th", row.front(), fmt::format(R"( colspan="{}")", grid.header.size())) + "</tr>\n";
  for (const Text& cell : row) {
    const bool is_plain_number = cell.text.find_first_not_of("0123456789.") == std::string::npos;
    const bool has_key = grid.is_sortable && !is_absent(cell.value) && !is_plain_number;
    html += element("td", cell, has_key ? fmt::format(R"( data-value="{:.6g}")", cell.value) : "");
  }
  return html + "</tr>\n";
}

struct HtmlWriter {
  std::string html;

  void operator()(const Paragraph& paragraph) {
    html += "<p>" + line_html(paragraph.line);
    if (!paragraph.tip.empty()) html += fmt::format(R"(<span class="tip"> {}</span>)", safe(paragraph.tip));
    html += "</p>";
  }

  void operator()(const Notice& notice) {
    html += fmt::format(R"(<p class="notice {}">{}</p>)", notice.is_warning ? "warning" : "note",
                        line_html(notice.line));
  }

  void operator()(const Grid& grid) {
    if (!grid.title.empty()) html += element("h3", {grid.title});
    html += fmt::format(R"(<div class="grid{}"><table{}><thead>{}</thead><tbody>)",
                        grid.hottest_row ? " box" : "",
                        grid.is_sortable    ? R"( class="sortable")"
                        : grid.tree.empty() ? ""
                                            : R"( class="tree")",
                        head_html(grid));
    for (std::size_t index = 0; index < grid.rows.size(); ++index) html += row_html(grid, index);
    html += "</tbody></table></div>";
    if (!grid.note.empty()) html += element("p", {grid.note, Style::muted});
  }

  void operator()(const Cards& list) {
    html += fmt::format(R"(<ol class="cards{}">)", list.is_side_by_side ? " across" : "");
    for (const Card& card : list.cards) {
      html += fmt::format(R"(<li><div class="figure">{}<small>{}</small></div><div>{}{}{}{}</div></li>)",
                          element("span", card.figure), safe(card.figure_note), element("h3", card.title),
                          element("div", card.place), element("p", card.body),
                          card.advice.empty() ? "" : element("p", {card.advice}, R"( class="advice")"));
    }
    html += "</ol>";
  }

  void operator()(const Charts& row) {
    html += R"(<div class="charts">)";
    for (const Chart& chart : row.charts) {
      html +=
          fmt::format(R"(<figure><h3>{}</h3>{}<div class="legend">)", safe(chart.title), chart_html(chart));
      for (const ChartSeries& series : chart.series) {
        if (!series.is_in_legend) continue;
        const char* shape = series.mark == Mark::dashed_line ? "dashed"
                            : series.mark == Mark::line      ? "line"
                                                             : "box";
        html += fmt::format(R"(<span><i class="{}" style="color:{}"></i>{}</span>)", shape, colour_of(series),
                            safe(series.name));
      }
      html += fmt::format("</div><figcaption>{}</figcaption>", safe(chart.caption));
      html += R"(<details class="numbers"><summary>Numbers</summary>)";
      (*this)(grid_of(chart));
      html += "</details></figure>\n";
    }
    html += "</div>";
  }

  void operator()(const Pictures& block) { html += pictures_html(block); }

  void operator()(const MixedPicture& block) { html += mixed_picture_html(block); }

  void operator()(const FlameGraph& graph) { html += flame_graph_html(graph); }

  void operator()(const IndexPart& part) {
    html += part.kind == IndexPart::Kind::all_functions
                ? R"(<div class="all-functions"></div>)"
                : fmt::format(R"(<div class="surroundings" data-function="{}"></div>)", part.function);
  }

  void operator()(const Fold& fold) {
    html += fmt::format(R"(<details class="fold"{}{}><summary>{}</summary>{}</details>)",
                        fold.is_open ? " open" : "",
                        fold.id.empty() ? "" : fmt::format(R"( id="{}")", safe(fold.id)),
                        line_html(fold.summary), blocks_html(fold.blocks));
  }
};

}  // namespace

std::string line_html(const Line& line) {
  std::string html;
  for (const Text& text : line) html += element("span", text);
  return html;
}

std::string blocks_html(const std::vector<Block>& blocks) {
  HtmlWriter writer;
  for (const Block& block : blocks) {
    std::visit(writer, block);
    writer.html += '\n';
  }
  return std::move(writer.html);
}

}  // namespace headroom::report
