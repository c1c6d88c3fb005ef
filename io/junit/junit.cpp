#include "io/junit/junit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "io/text/table_text.hpp"

namespace headroom {

std::string junit_xml(const std::vector<CheckRow>& check) {
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  suite.append_attribute("name") = "headroom check";
  suite.append_attribute("tests") = check.size();
  suite.append_attribute("failures") = std::ranges::count(check, "regression", &CheckRow::verdict);
  suite.append_attribute("errors") = 0;
  suite.append_attribute("skipped") = std::ranges::count(check, "unknown", &CheckRow::verdict);
  for (const CheckRow& row : check) {
    const std::string& verdict = row.verdict;
    const std::string message = printable(fmt::format("{}: {}", verdict, row.note));
    // GitLab shows only an element's text, and others only its `message`.
    std::string text = fmt::format("{}\n{}", message, printable(row.cause));
    if (!row.also_changed.empty()) text += "\nNot watched: " + printable(row.also_changed);
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("classname") = "headroom";
    test.append_attribute("name") = printable(row.series).c_str();
    if (!is_absent(row.elapsed_s))
      test.append_attribute("time") = fmt::format("{:.3f}", row.elapsed_s).c_str();
    if (verdict == "regression" || verdict == "unknown") {
      pugi::xml_node result = test.append_child(verdict == "regression" ? "failure" : "skipped");
      result.append_attribute("message") = message.c_str();
      result.text() = text.c_str();
    } else {
      test.append_child("system-out").text() = text.c_str();
    }
  }
  std::ostringstream xml;
  document.save(xml, "  ");
  return xml.str();
}

}  // namespace headroom
