/* SPDX-License-Identifier: GPL-2.0-or-later */
// Test programs that run from their own folder.
#ifndef SECT_ABI_TEST_H
#define SECT_ABI_TEST_H

// Holds the files of the test's suite, or of a script's folder.
#define SECT_TEST_FOLDER "/opt/test"
// If this link exists, the program is started by the path that it holds, in that path's folder.
#define SECT_TEST_LINK "/sect/start"

#endif
