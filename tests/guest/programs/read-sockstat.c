// SPDX-License-Identifier: GPL-2.0-or-later
// A receiver for `isolate` that prints nothing: only its calls can show a difference.
#include <fcntl.h>
#include <unistd.h>

int main(void)
{
	char text[4096];

	return read(open("/proc/net/sockstat", O_RDONLY), text, sizeof(text)) < 0;
}
