#include "io/report/render/html.hpp"

#include <fmt/format.h>

#include <cereal/external/base64.hpp>
#include <nlohmann/json.hpp>

#include "io/file/embedded.hpp"
#include "io/report/render/block_html.hpp"
#include "io/report/render/escape.hpp"

// The page holds each section as an inert template, so that a browser lays out only the page that is shown.
// Those of the first page stand in the open, and so can be read without the script.

namespace headroom::report {
namespace {

using Json = nlohmann::json;

constexpr std::string_view assets_folder = "io/report/assets/";

std::string title_html(std::string_view text) { return html_text(shortened(text, 300)); }

std::string section_html(const Section& section) {
  return fmt::format(R"(<section{}{} data-page="{}" data-run="{}">{}{}</section>)",
                     section.id.empty() ? "" : fmt::format(R"( id="{}")", title_html(section.id)),
                     section.is_half ? R"( class="half")" : "", title_html(section.page),
                     title_html(section.run),
                     section.title.empty() ? "" : fmt::format("<h2>{}</h2>\n", title_html(section.title)),
                     blocks_html(section.blocks));
}

std::string sections_html(const Document& document) {
  std::string html;
  for (const Section& section : document.sections) {
    if (section.blocks.empty()) continue;
    const bool is_first_page =
        document.pages.empty() || (section.page == document.pages.front().id &&
                                   (section.run.empty() || section.run == document.first_run));
    html += is_first_page ? section_html(section) : "<template>" + section_html(section) + "</template>";
    html += '\n';
  }
  for (const Page& page : document.pages) {
    if (page.about.empty()) continue;
    html += fmt::format(R"(<template><p class="about" data-page="{}" data-run="">{}</p></template>)",
                        title_html(page.id), line_html(page.about));
  }
  return html;
}

Json functions_json(const FunctionIndex& index) {
  Json json{{"header", Json::array()}, {"functions", Json::array()}, {"runs", Json::object()}};
  for (const Text& heading : index.header)
    json["header"].push_back(Json::array({heading.text, heading.hint}));
  Json& functions = json["functions"];
  for (const FunctionIndex::Function& function : index.functions) {
    functions.push_back(
        Json::array({json_text(function.name, 300),
                     function.brief_name == function.name ? "" : json_text(function.brief_name, 300),
                     json_text(function.module, 100), json_text(function.source, 100),
                     function.is_inlined ? 1 : 0, json_text(function.symbol, 100)}));
  }
  for (const auto& [run, of_run] : index.runs) {
    Json figures = Json::array();
    for (const FunctionIndex::Figures& row : of_run.figures)
      figures.push_back(Json::array({row.function, row.cells}));
    Json calls = Json::array();
    for (const FunctionIndex::Call& call : of_run.calls)
      calls.push_back(Json::array({call.caller, call.callee, call.pct, call.seconds}));
    json["runs"][json_text(run, 100)] = {
        {"figures", std::move(figures)}, {"calls", std::move(calls)}, {"note", json_text(of_run.note, 300)}};
  }
  return json;
}

/// What assets/data.js describes.
std::string data_html(const Document& document) {
  Json json{{"firstRun", json_text(document.first_run, 100)},
            {"runs", Json::array()},
            {"pages", Json::array()},
            {"index", functions_json(document.functions)}};
  for (const RunChoice& run : document.runs)
    json["runs"].push_back({{"id", json_text(run.id, 100)},
                            {"label", json_text(run.label, 100)},
                            {"isDetailed", run.is_detailed}});
  for (const Page& page : document.pages) {
    json["pages"].push_back({{"id", page.id},
                             {"view", page.view},
                             {"title", json_text(page.title, 300)},
                             {"kind", page.kind},
                             {"isDetail", page.is_detail}});
  }
  return json_element("report", json.dump());
}

/// Lets the script's modules import each other by their file names, from within the one file.
std::string import_map() {
  Json imports;
  for (const auto& [path, text] : embedded_files()) {
    if (!path.starts_with(assets_folder) || !path.ends_with(".js")) continue;
    imports[std::string(path.substr(assets_folder.size()))] =
        "data:text/javascript;base64," +
        cereal::base64::encode(reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  return Json{{"imports", imports}}.dump();
}

}  // namespace

std::string to_html(const Document& document) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline' data:">
<title>{title} · headroom</title><style>{style}</style></head>
<body><nav><b>headroom</b></nav>
<header><h1>{title}</h1><p class="muted">{subtitle}</p></header>
<main><div class="page">{sections}</div></main>
<noscript><p class="notice">The rest of this report needs JavaScript.</p></noscript>
{data}
<script type="importmap">{imports}</script>
<script type="module">import "main.js";</script></body></html>
)",
                     fmt::arg("title", title_html(document.title)),
                     fmt::arg("subtitle", title_html(document.subtitle)),
                     fmt::arg("sections", sections_html(document)), fmt::arg("data", data_html(document)),
                     fmt::arg("style", embedded_files().at("io/report/assets/report.css")),
                     fmt::arg("imports", import_map()));
}

}  // namespace headroom::report
