// The processor, from /proc/cpuinfo, lscpu, lshw and TensorFlow's notices.

#include <algorithm>

#include "embedded/cpu_flags_json.hpp"
#include "schema/base/ranges.hpp"
#include "schema/diagnose/parsed_facts.hpp"

namespace tfget::inline diagnose {
namespace {

using Flags = std::set<std::string>;

struct Vocabulary {
  Flags instruction_sets;
  Flags all;
  Strings families;
};

Vocabulary read_vocabulary() {
  const Json document = Json::parse(embedded::cpu_flags_json, "the table of CPU flags");
  const JsonView json = document.view();
  Vocabulary vocabulary{.families = json["families"].strings()};
  for (const char* list : {"x86", "arm", "others"}) {
    vocabulary.instruction_sets = vocabulary.all;
    const Strings names = json[list].strings();
    vocabulary.all.insert(names.begin(), names.end());
  }
  return vocabulary;
}

const Vocabulary& vocabulary() {
  static const Vocabulary parsed = read_vocabulary();
  return parsed;
}

bool is_instruction_set(const std::string& flag) {
  return vocabulary().instruction_sets.contains(flag) ||
         std::ranges::any_of(vocabulary().families, [&](const std::string& family) {
           return flag.size() > family.size() && flag.starts_with(family);
         });
}

/// Whether `word` is no flag, but the start of one.
bool is_stump(const std::string& word) {
  const auto next = vocabulary().all.lower_bound(word);
  return next != vocabulary().all.end() && *next != word && next->starts_with(word);
}

bool ends_in_cut_mark(std::string_view text) {
  return text.ends_with("...") || text.ends_with('>') || text.ends_with('$');
}

bool is_continuation(const Line& line) {
  std::string_view text = line.text;
  while (ends_in_cut_mark(text) || text.ends_with('.')) {
    text.remove_suffix(1);
  }
  return line.text == line.low && is_made_of(text, "_ ");
}

/// The flags on a line, under any key, since keys follow the locale. None on any other line.
Strings flags_on(const Line& line) {
  const auto [key, value] = cut(line.low, ":");
  const Strings flags = words(line.has(":") ? value : key);
  const auto has = [&](const char* flag) { return std::ranges::find(flags, flag) != flags.end(); };
  const bool is_labelled = trim(key) == "flags" || trim(key) == "features";
  const bool is_list = is_labelled ? std::ranges::any_of(flags, is_instruction_set) || has("fpu")
                                   : has("fpu") && (has("tsc") || has("sse2"));
  return is_list ? flags : Strings();
}

/// Terminals wrap a line in the middle of a word.
void append_wrapped(Strings& flags, const Line& line) {
  Strings more = words(line.low);
  if (vocabulary().all.contains(flags.back() + more.front())) {
    more.front().insert(0, flags.back());
    flags.pop_back();
  }
  flags.insert(flags.end(), more.begin(), more.end());
}

/// The kernel prints flags in a fixed order, so a list that lacks what must follow was cut.
bool has_lost_its_tail(const Flags& flags) {
  const auto any = [&](std::initializer_list<const char*> names) {
    return std::ranges::any_of(names, [&](const char* name) { return flags.contains(name); });
  };
  if (any({"asimd", "neon", "vfpv3"})) {
    return false;
  }
  if (!any({"sse2"}) || !any({"pni", "ssse3"})) {
    return true;
  }
  // Someone who picks out flags by hand leaves out those that the kernel adds itself.
  if (!any({"constant_tsc", "rep_good", "nopl", "xtopology"})) {
    return false;
  }
  const bool reaches_the_end = any({"xsaveopt", "arat", "fma4", "flush_l1d", "md_clear"});
  const bool is_haswell_or_later = any({"fma"}) && any({"movbe"});
  return !any({"lahf_lm", "hypervisor"}) ||
         (!reaches_the_end &&
          ((any({"avx"}) && !any({"hypervisor"})) || (is_haswell_or_later && !any({"bmi2"})) ||
           (any({"avx512f"}) && !any({"avx512vl"}))));
}

void take_flags(const Strings& listed, ParsedFacts& facts) {
  Flags flags = to_set(mapped(listed, normal_isa));
  const bool is_cut = ends_in_cut_mark(listed.back()) || is_stump(listed.back());
  if (is_cut) {
    flags.erase(normal_isa(listed.back()));
  }
  facts.isa_is_whole |= !is_cut && !has_lost_its_tail(flags);
  std::ranges::copy_if(flags, std::inserter(facts.isa, facts.isa.end()), is_instruction_set);

  facts.os.offer("linux", Certainty::guessed);
  if (flags.contains("asimd") || flags.contains("neon")) {
    facts.arch.offer(flags.contains("asimd") ? "aarch64" : "armv7l", Certainty::guessed);
  } else if (flags.contains("sse2") || flags.contains("avx") || flags.contains("tsc")) {
    facts.arch.offer("x86_64", Certainty::guessed);
  }
}

void read_model(const Line& line, ParsedFacts& facts) {
  constexpr std::size_t longest = 80;
  const auto is_processor = [](const std::string& name) {
    return contains_any(name, {"intel", "amd ", "ryzen", "xeon", "celeron", "pentium"});
  };
  for (const char* label : {"model name", "modellname", "nom de modèle", "nombre del modelo",
                            "nome do modelo", "Имя модели", "型号名称", "モデル名"}) {
    if (const auto name = line.after_label(label); name && !name->empty() && line.has(":")) {
      facts.cpu.offer(std::string(name->substr(0, longest)), Certainty::printed);
    }
  }
  for (const char* label : {"cpu", "processor", "name"}) {
    const auto name = line.after_label(label);
    if (name && is_processor(lower(*name)) && name->size() <= longest) {
      facts.cpu.offer(std::string(*name), Certainty::named);
    }
  }
}

/// TensorFlow lists the sets that the CPU has and it does not use, and names one that it misses.
void read_notices(const Line& line, ParsedFacts& facts) {
  static const std::vector<Pattern> unused = {
      Pattern("was not compiled to use: {sets...}"),
      Pattern("wasn't compiled to use {sets} instructions"),
      Pattern("performance-critical operations: {sets...}"),
      Pattern("performance critical operations: {sets...}"),
      Pattern("enable the following instructions: {sets...}, in other")};
  static const Pattern needed("library was compiled to use {set} instructions, but");
  for (const Pattern& pattern : unused) {
    if (const auto found = pattern.find(line)) {
      for (const std::string& word : words(found->at("sets"))) {
        if (const std::string flag = normal_isa(word); is_instruction_set(flag)) {
          facts.isa.insert(flag);
          facts.arch.offer("x86_64", Certainty::guessed);
        }
      }
    }
  }
  if (const auto found = needed.find(line);
      found && is_instruction_set(normal_isa(found->at("set")))) {
    facts.lacks.insert(normal_isa(found->at("set")));
  }
}

}  // namespace

void read_cpu(Lines lines, ParsedFacts& facts) {
  for (std::size_t at = 0; at < lines.size(); ++at) {
    Strings flags = flags_on(lines[at]);
    if (flags.empty()) {
      read_model(lines[at], facts);
      read_notices(lines[at], facts);
      continue;
    }
    while (at + 1 < lines.size() && is_continuation(lines[at + 1]) &&
           !ends_in_cut_mark(flags.back())) {
      append_wrapped(flags, lines[++at]);
    }
    take_flags(flags, facts);
  }
}

}  // namespace tfget::inline diagnose
