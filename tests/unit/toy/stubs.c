// SPDX-License-Identifier: GPL-2.0-or-later
// What the toy calls.
#define STUB(name)      \
	void name(void) \
	{               \
	}

STUB(__asan_load1_noabort)
STUB(__asan_load4_noabort)
STUB(__asan_load8_noabort)
STUB(__asan_store4_noabort)
STUB(__asan_store8_noabort)
STUB(__asan_memcpy)
STUB(mutex_lock)
STUB(mutex_unlock)
STUB(opaque)
