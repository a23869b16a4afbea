/* SPDX-License-Identifier: GPL-2.0-or-later */
// The tracepoint through which BPF answers. It is a full event rather than a bare tracepoint
// because kernels from 6.16 on append "_tp" to the names of those.
#undef TRACE_SYSTEM
#define TRACE_SYSTEM sect

#if !defined(SECT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SECT_TRACE_H

#include <linux/tracepoint.h>

#include "abi/point.h"

// clang-format off
DECLARE_EVENT_CLASS(sect_class,
	TP_PROTO(struct sect_point *point),
	TP_ARGS(point),
	TP_STRUCT__entry(__field(u64, key)),
	TP_fast_assign(__entry->key = point->key;),
	TP_printk("key=%llx", __entry->key));

// Only the BPF pass over this header knows the writable form.
#ifdef DEFINE_EVENT_WRITABLE
DEFINE_EVENT_WRITABLE(sect_class, sect_point, TP_PROTO(struct sect_point *point), TP_ARGS(point),
	sizeof(struct sect_point));
#else
DEFINE_EVENT(sect_class, sect_point, TP_PROTO(struct sect_point *point), TP_ARGS(point));
#endif
// clang-format on

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
