#include <fmt/format.h>

#include "analysis/base/text.hpp"
#include "analysis/base/version.hpp"
#include "jobs/system/text.hpp"
#include "pipeline/cli/command.hpp"

namespace headroom {
namespace {

/// "--output" and "-o"
Texts spellings_of(const Option& option) {
  Texts spellings = split(option.name, ',');
  for (std::string& name : spellings) name.insert(0, &name == &spellings.front() ? "--" : "-");
  return spellings;
}

/// Plain text as a line of roff, with dashes and quotes that can be pasted into a shell.
std::string roff(std::string text) {
  for (const auto& [plain, escaped] : {std::pair{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"\n", "\n\\&"}})
    text = replaced(text, plain, escaped);
  return "\\&" + text;
}

std::string man_section(const Command& command) {
  std::string text = fmt::format(".SS {0}\n\\fBheadroom {0}\\fR {1}\n.PP\n{2}.\n", command.name,
                                 roff(command.usage), roff(command.summary));
  for (const Option& option : command.options) {
    text += fmt::format(".TP\n\\fB{}\\fR{}\n{}{}\n", roff(joined(spellings_of(option), ", ")),
                        option.value ? fmt::format(" \\fI{}\\fR", roff(option.value)) : "", roff(option.help),
                        option.is_repeatable ? "; may be repeated" : "");
  }
  return text + fmt::format(".PP\nExample:\n.RS\n.EX\n{}\n.EE\n.RE\n", roff(command.example));
}

std::string completion_case(const Command& command) {
  Texts all;
  Texts with_value;
  for (const Option& option : options_and_help(command)) {
    all.push_back(spellings_of(option).front());
    if (option.value) jobs::append(with_value, spellings_of(option));
  }
  return fmt::format("    {}) options='{}' with_value='{}' ;;\n", command.name, fmt::join(all, " "),
                     fmt::join(with_value, " "));
}

constexpr std::string_view man_page_frame = R"(.TH HEADROOM 1 "" "headroom {version}"
.nh
.ad l
.SH NAME
headroom \- where an HPC program's time goes, how much faster it could run, and what changed
.SH SYNOPSIS
.B headroom
.I COMMAND
.RI [ OPTIONS ]
.br
.B headroom
.RI [ COMMAND ]
.B \-\-help
.br
.B headroom \-\-version
.SH DESCRIPTION
headroom records MPI and OpenMP programs, and analyses recordings, traces and other profilers' results in batch,
into an HDF5 store and an HTML report.
Results go to standard output; progress, warnings and errors to standard error.
.SH COMMANDS
{commands}.SH EXIT STATUS
0 is success or a pass, 1 a regression, 2 bad usage or input, and 3 a gate that cannot tell.
.B record
passes on the status of its program.
.SH FILES
Under the folder that headroom is installed in:
.TP
.I share/doc/headroom
The manual.
.TP
.I share/headroom/configs
Example experiments, category rules and trace views.
.TP
.I share/headroom/jobs
Scripts for sbatch.
.SH SEE ALSO
.BR perf\-report (1),
.BR mpirun (1),
.BR sbatch (1)
)";

// An empty reply lets bash complete a file name.
constexpr std::string_view completion_frame = R"sh(# bash completion for headroom
_headroom() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} options='' with_value='' offers=''
  case ${{COMP_WORDS[1]}} in
{cases}  esac
  if ((COMP_CWORD == 1)); then
    offers='{names} --help --version'
  elif [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *' -- '* ]]; then
    [[ $previous != -- || $word == */* ]] || offers=$(compgen -c -- "$word")
  elif [[ " $with_value " == *" $previous "* ]]; then
    [[ $previous != --format ]] || offers='text csv json'
  elif [[ $word == -* ]]; then
    offers=$options
  fi
  COMPREPLY=()
  local offer
  local -a candidates
  read -r -d '' -a candidates <<<"$offers"
  for offer in "${{candidates[@]}}"; do
    [[ $offer != "$word"* ]] || COMPREPLY+=("$offer")
  done
}}
complete -o default -F _headroom headroom
)sh";

}  // namespace

std::string man_page(const std::map<std::string, Command>& commands) {
  std::string sections;
  for (const auto& [name, command] : commands) sections += man_section(command);
  return fmt::format(man_page_frame, fmt::arg("version", program_version()), fmt::arg("commands", sections));
}

std::string bash_completion(const std::map<std::string, Command>& commands) {
  Texts names;
  std::string cases;
  for (const auto& [name, command] : commands) {
    names.push_back(name);
    cases += completion_case(command);
  }
  return fmt::format(completion_frame, fmt::arg("names", joined(names, " ")), fmt::arg("cases", cases));
}

}  // namespace headroom
