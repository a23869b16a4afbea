/* SPDX-License-Identifier: GPL-2.0-or-later */
// What the hook uses and the releases before sched_ext may lack. Nothing here goes by a version
// number, because that lags behind the code during a merge window and in stable releases.
#ifndef SECT_COMPAT_H
#define SECT_COMPAT_H

#ifdef CONFIG_SCHED_CLASS_EXT
#define sect_slice(task) ((task)->scx.slice)
#else
#include <linux/fdtable.h>
#include <linux/mm.h>
#include <linux/sched/rt.h>

#define sect_slice(task) (sect_task(task)->slice)
#define SCX_SLICE_INF U64_MAX
#define SCHED_EXT 7

#define rt_or_dl_prio(prio) ((prio) < MAX_RT_PRIO)
#define vm_flags_set(vma, flags) (*(unsigned long *)&(vma)->vm_flags |= (flags))
#define files_lookup_fd_raw(files, number)                                                 \
	({                                                                                 \
		struct fdtable *table = rcu_dereference_raw((files)->fdt);                 \
		(number) < table->max_fds ? rcu_dereference_raw(table->fd[number]) : NULL; \
	})

#ifndef in_hardirq
#define in_hardirq() in_irq()
#endif
#ifndef get_current_state
#define get_current_state() READ_ONCE(current->state)
#endif
#ifndef PF_USER_WORKER
#define PF_USER_WORKER 0
#endif
#ifndef __preserve_most
#define __preserve_most __attribute__((preserve_most))
#endif
#endif

#endif
