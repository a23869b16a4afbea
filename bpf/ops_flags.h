/* SPDX-License-Identifier: GPL-2.0-or-later */
// libbpf before 1.4 cannot change a struct_ops after compilation, so these values are built in. The
// executor checks them against the guest's BTF.
#ifndef SECT_BPF_OPS_FLAGS_H
#define SECT_BPF_OPS_FLAGS_H

#define SCX_OPS_ENQ_LAST (1 << 1)
#define SCX_OPS_ENQ_EXITING (1 << 2)
#define SCX_OPS_SWITCH_PARTIAL (1 << 3)

#endif
