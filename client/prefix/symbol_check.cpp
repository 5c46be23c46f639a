#include "client/prefix/symbol_check.hpp"

#include "client/env/name_lists.hpp"
#include "client/prefix/arrange.hpp"
#include "client/prefix/symbols.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline prefix {

void check_symbols(const Strings& symbols, const Build& build, const Artifact* artifact,
                   Judgement& judgement) {
  if (!symbols.empty() && build.kind != ArtifactKind::library) {
    fail(ErrorKind::usage, "--require-symbol is for C libraries, and {} is not one", build.title());
  }
  const RequiredSymbols wanted(symbols);
  std::optional<Strings> missing = wanted.missing_by(build);
  if (!missing && artifact != nullptr) {
    const TempDir scratch;
    Unpacked unpacked{.folder = scratch.path() / "files"};
    unpacked.manifest = artifact->unpack(unpacked.folder);
    missing = wanted.missing_in(build, library_files(build, unpacked));
  }
  std::vector<Finding>& findings = judgement.findings;
  if (!missing) {
    findings.push_back(
        {Cause::library, Verdict::works,
         fmt::format("this description of the build does not say whether it exports all of {}",
                     some_of(symbols)),
         "check the file itself"});
  } else if (!missing->empty()) {
    findings.insert(findings.begin(),
                    {Cause::library, Verdict::fails, lack_text(*missing),
                     "take a build that does, or keep to the library's C interface"});
  }
}

}  // namespace tfget::inline prefix
