// SPDX-License-Identifier: GPL-2.0-or-later
// Gives up before it starts a thread.
int main(void)
{
	return 3;
}
