#include "schema/diagnose/errors.hpp"

#include <algorithm>
#include <array>

#include "embedded/signatures_json.hpp"
#include "schema/base/ranges.hpp"
#include "schema/diagnose/log_lines.hpp"
#include "schema/diagnose/toolkit.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline diagnose {
namespace {

/// Gravest first: the program stops, loses the GPU, or is slowed; the cause is open; all is well.
constexpr auto levels =
    std::to_array<std::string_view>({"stops", "gpu", "slow", "vague", "harmless"});
constexpr std::size_t most_values = 12;
constexpr std::size_t longest_line = 300;

/// A row of data/signatures.json, whose `about` explains the fields.
struct Signature {
  std::string id;
  std::string cause;
  std::size_t level;
  std::vector<Pattern> patterns;
  Strings libraries;
  Strings unless;
  Strings log_has;
  Strings log_lacks;
  Strings yields_to;
  std::vector<Pattern> details;
  std::string message;
  std::string hint;

  bool is_harmless() const { return level + 1 == levels.size(); }
};

using Values = std::map<std::string, Strings>;

struct Sighting {
  const Signature* signature;
  std::uint64_t line_number;
  std::string line;
  Values values;
};

/// What the log has shown so far of one signature.
struct Tally {
  bool has_wanted = false;
  bool has_unwanted = false;
  Values details;
  /// By the earlier signatures that explain the same line's library, if the log turns out to suit
  /// any of them.
  std::map<std::vector<std::size_t>, Sighting> sightings;
};

Strings read_fragments(const JsonView& json) {
  return mapped(json.strings(), plain_fragment);
}

std::vector<Pattern> read_patterns(const JsonView& json) {
  const Strings texts = json.strings();
  return {texts.begin(), texts.end()};
}

std::vector<Signature> read_signatures() {
  const Json document = Json::parse(embedded::signatures_json, "the table of signatures");
  const JsonView shared = document.view()["shared"];
  std::vector<Signature> signatures;
  for (const auto& row : document.view()["signatures"].items()) {
    const auto level = enum_named<std::size_t>(levels, row["level"].str());
    if (!level) {
      row["level"].reject("is not a level");
    }
    std::vector<Pattern> patterns = read_patterns(row["patterns"]);
    for (const auto& name : row["shared"].strings()) {
      extend(patterns, read_patterns(shared[name]));
    }
    signatures.push_back({row["id"].str(), row["cause"].str(), *level, std::move(patterns),
                          row["libraries"].strings(), read_fragments(row["unless"]),
                          read_fragments(row["log_has"]), read_fragments(row["log_lacks"]),
                          row["yields_to"].strings(), read_patterns(row["details"]),
                          row["message"].str(), row["hint"].str()});
  }
  return signatures;
}

bool has_any(const Line& line, const Strings& fragments) {
  return std::ranges::any_of(fragments, [&](const std::string& part) { return line.has(part); });
}

const std::vector<Signature>& all_signatures() {
  static const std::vector<Signature> signatures = read_signatures();
  return signatures;
}

const FragmentFilter& signature_filter() {
  static const FragmentFilter filter([] {
    Strings fragments;
    for (const Signature& signature : all_signatures()) {
      for (const auto* patterns : {&signature.patterns, &signature.details}) {
        std::ranges::transform(*patterns, std::back_inserter(fragments), &Pattern::longest_literal);
      }
      extend(fragments, signature.log_has);
      extend(fragments, signature.log_lacks);
    }
    return fragments;
  }());
  return filter;
}

bool is_among(const Strings& wanted, const std::string& library) {
  static constexpr auto groups = std::to_array<std::string_view>(
      {"driver", "cuda", "cudnn", "nccl", "tensorrt", "mkl", "msvc", "other"});
  const std::string_view group =
      groups.at(static_cast<std::size_t>(LibraryName::parse(library).group));
  return wanted.empty() || std::ranges::any_of(wanted, [&](const std::string& entry) {
           return entry.starts_with('@') ? entry.substr(1) == group
                                         : lower(library).starts_with(entry);
         });
}

void gather(Values& values, const Captures& captures) {
  for (const auto& [name, value] : captures) {
    if (Strings& list = values[name]; list.size() < most_values) {
      add_once(list, value);
    }
  }
}

/// The first pattern that fits decides. A `library` must be the name of one.
std::optional<Captures> match(const Signature& signature, const Line& line) {
  for (const Pattern& pattern : signature.patterns) {
    auto captures = pattern.find(line);
    if (captures && captures->contains("library")) {
      std::string& library = captures->at("library");
      library = std::string(base_name(library));
      if (!is_library_filename(library)) {
        continue;
      }
      if (!is_among(signature.libraries, library)) {
        return std::nullopt;
      }
    }
    if (captures) {
      return has_any(line, signature.unless) ? std::nullopt : captures;
    }
  }
  return std::nullopt;
}

void gather_all(Values& values, const Values& more) {
  for (const auto& [name, list] : more) {
    for (const std::string& value : list) {
      gather(values, {{name, value}});
    }
  }
}

/// A little more than is shown: from the start, unless the error is far into the line.
std::string excerpt(const Signature& signature, const Line& line) {
  std::size_t at = std::string::npos;
  for (const Pattern& pattern : signature.patterns) {
    at = std::min(at, line.low.find(pattern.longest_literal()));
  }
  return at < longest_line ? line.shown.substr(0, longest_line + 1)
                           : "..." + line.text.substr(at - longest_line / 3, longest_line);
}

void tally_line(const Line& line, std::uint64_t number, std::vector<Tally>& tallies) {
  std::vector<std::size_t> claimants;
  for (std::size_t index = 0; index < tallies.size(); ++index) {
    const Signature& signature = all_signatures()[index];
    Tally& tally = tallies[index];
    tally.has_wanted = tally.has_wanted || has_any(line, signature.log_has);
    tally.has_unwanted = tally.has_unwanted || has_any(line, signature.log_lacks);
    for (const Pattern& detail : signature.details) {
      gather(tally.details, detail.find(line).value_or(Captures()));
    }
    const auto captures = match(signature, line);
    if (!captures) {
      continue;
    }
    const bool names_library = captures->contains("library");
    const auto [place, is_new] =
        tally.sightings.try_emplace(names_library ? claimants : std::vector<std::size_t>());
    if (is_new) {
      place->second = {&signature, number, excerpt(signature, line)};
    }
    gather(place->second.values, *captures);
    if (names_library) {
      claimants.push_back(index);
    }
  }
}

/// One for all the lines that are left to the signature at `index`.
std::optional<Sighting> sighting_of(std::size_t index, const std::vector<Tally>& tallies) {
  const auto applies = [&](std::size_t place) {
    return (all_signatures()[place].log_has.empty() || tallies[place].has_wanted) &&
           !tallies[place].has_unwanted;
  };
  std::vector<const Sighting*> own;
  for (const auto& [claimants, sighting] : tallies[index].sightings) {
    if (applies(index) && std::ranges::none_of(claimants, applies)) {
      own.push_back(&sighting);
    }
  }
  if (own.empty()) {
    return std::nullopt;
  }
  std::ranges::sort(own, {}, &Sighting::line_number);
  Sighting first = *own.front();
  for (const Sighting* other : own) {
    gather_all(first.values, other->values);
  }
  gather_all(first.values, tallies[index].details);
  return first;
}

std::string render_value(const Strings& values, std::string_view form) {
  if (form == "toolkit") {
    return toolkits_with(values);
  }
  Strings shown;
  for (const std::string& value : values) {
    std::optional<NumericVersion> version;
    if (form == "cudnn" || form == "cuda") {
      version = form == "cudnn" ? unpack_cudnn(value) : unpack_cuda(value);
    } else if (form == "suffix") {
      version = NumericVersion::try_parse(LibraryName::parse(value).suffix);
    }
    std::string text =
        version || form == "suffix" ? version.value_or(NumericVersion()).str() : value;
    if (!text.empty()) {
      add_once(shown, std::move(text));
    }
  }
  return printable(join(shown, ", "));
}

/// Fills the holes of `text`; nothing if the log gave no value for one.
std::optional<std::string> fill(std::string_view text, const Values& values) {
  std::string result;
  while (contains(text, "{")) {
    const auto [literal, tail] = cut(text, "{");
    const auto [hole, rest] = cut(tail, "}");
    const auto [name, form] = cut(hole, ":");
    const auto found = values.find(std::string(name));
    const std::string value = found != values.end() ? render_value(found->second, form) : "";
    if (value.empty()) {
      return std::nullopt;
    }
    result.append(literal).append(value);
    text = rest;
  }
  return result.append(text);
}

/// Parts between `<<` and `>>` are left out when they cannot be filled.
std::string render(std::string_view text, const Values& values) {
  std::string result;
  while (!text.empty()) {
    const auto [fixed, tail] = cut(text, "<<");
    const auto [optional, rest] = cut(tail, ">>");
    result += fill(fixed, values).value_or("") + fill(optional, values).value_or("");
    text = rest;
  }
  return result;
}

bool is_explained(const Sighting& vague, const std::vector<Sighting>& all) {
  const Strings& better = vague.signature->yields_to;
  return std::ranges::any_of(all, [&](const Sighting& other) {
    const Signature& by = *other.signature;
    return &by != vague.signature &&
           (includes(better, by.id) || (!by.is_harmless() && includes(better, by.cause)));
  });
}

Diagnosis diagnosis_of(const Sighting& sighting) {
  const Signature& signature = *sighting.signature;
  const std::string_view line = sighting.line;
  const bool is_long = line.size() > longest_line;
  return {signature.cause, signature.is_harmless(),
          printable(line.substr(0, longest_line)) + (is_long ? "..." : ""),
          render(signature.message, sighting.values), render(signature.hint, sighting.values)};
}

}  // namespace

Json Diagnosis::to_json() const {
  return Json::object({{"cause", cause},
                       {"harmless", harmless},
                       {"line", line},
                       {"message", message},
                       {"hint", hint}});
}

struct LogDiagnoser::State {
  std::vector<Tally> tallies{all_signatures().size()};
  std::uint64_t lines_read = 0;
  LogLines lines{signature_filter(),
                 [this](const Line& line) { tally_line(line, ++lines_read, tallies); }};
};

LogDiagnoser::LogDiagnoser() : m_state(std::make_unique<State>()) {}

LogDiagnoser::~LogDiagnoser() = default;

void LogDiagnoser::feed(std::string_view bytes) {
  m_state->lines.feed(bytes);
}

void LogDiagnoser::finish() {
  m_state->lines.finish();
}

std::vector<Diagnosis> LogDiagnoser::diagnoses() const {
  std::vector<Sighting> sightings;
  for (std::size_t index = 0; index < m_state->tallies.size(); ++index) {
    if (auto sighting = sighting_of(index, m_state->tallies)) {
      sightings.push_back(std::move(*sighting));
    }
  }
  std::ranges::sort(sightings, {}, [](const Sighting& item) {
    return std::pair(item.signature->level, item.signature);
  });
  std::vector<Diagnosis> diagnoses;
  for (const Sighting& sighting : sightings) {
    if (!is_explained(sighting, sightings)) {
      diagnoses.push_back(diagnosis_of(sighting));
    }
  }
  return diagnoses;
}

std::vector<Diagnosis> diagnose_log(std::string_view text) {
  LogDiagnoser reader;
  reader.feed(text);
  reader.finish();
  return reader.diagnoses();
}

}  // namespace tfget::inline diagnose
