// SPDX-License-Identifier: GPL-2.0-or-later
// The forms in which an explanation is told.
#pragma once

#include "blame/explanation.h"
#include "util/json.h"

/** The whole story, ending with the diagram. Like all these texts, not yet escaped. */
char *explanation_text(const struct explanation *ex);
/** A column for each thread, at most 72 characters wide. Empty if there is nothing to show. */
char *explanation_diagram(const struct explanation *ex);
/** The object that `explain --json` prints. */
json_t *explanation_json(const struct explanation *ex);
/** One page that needs no other file. */
char *explanation_html(const struct explanation *ex);
/** The timeline in the Trace Event format, which Perfetto opens. */
json_t *explanation_perfetto(const struct explanation *ex);
