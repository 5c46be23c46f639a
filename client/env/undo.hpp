#pragma once

#include "client/env/journal.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline env {

/// Whether the run that wrote a journal is the one that undoes it.
enum class UndoneBy { its_own_run, a_later_run };

/// Takes back what `journal` describes, and ends it. It may be cut short and run again.
///
/// Each package ends as one whole version, and no file that someone else wrote is lost. Once
/// another tool has installed or removed a package, or someone has edited the new files after a
/// kill, their work may rest on what they found. Then each package whose change was complete stays,
/// and one that the other tool has since taken over is only cleared of tfget's leftovers.
///
/// Returns whether everything is as it was.
bool undo(const Journal& journal, UndoneBy by, Reporter& reporter);

/// Tells where the files that `journal` displaced now are, and returns those places.
Strings report_kept(const Journal& journal, Reporter& reporter);

}  // namespace tfget::inline env
