// SPDX-License-Identifier: GPL-2.0-or-later
// libdwarf 20210528 (Debian 12) under the names of libdwarf 0.11 (Debian 13). What we use of
// capstone is the same in its versions 4 and 5, but for the text of large constants.
#pragma once

#if __has_include(<libdwarf/libdwarf.h>)
#include <libdwarf/dwarf.h>
#include <libdwarf/libdwarf.h>
#else
#include <libdwarf-0/dwarf.h>
#include <libdwarf-0/libdwarf.h>
#endif

#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Unsigned dwarf_section_index;
typedef Dwarf_Small dwarf_byte_order;
#define DWARF_LITTLE_ENDIAN DW_END_little
#define DWARF_OBJECT_FIELD(name) om_##name
#define DWARF_SECTION_FIELD(name) as_##name
#define DWARF_OBJECT_HAS_FILE_SIZE 1
#else
typedef Dwarf_Half dwarf_section_index;
typedef Dwarf_Endianness dwarf_byte_order;
#define DWARF_LITTLE_ENDIAN DW_OBJECT_LSB
#define DWARF_OBJECT_FIELD(name) name
#define DWARF_SECTION_FIELD(name) name
#define DWARF_OBJECT_HAS_FILE_SIZE 0
#define Dwarf_Obj_Access_Interface_a Dwarf_Obj_Access_Interface
#define Dwarf_Obj_Access_Methods_a Dwarf_Obj_Access_Methods
#define Dwarf_Obj_Access_Section_a Dwarf_Obj_Access_Section
#define dwarf_object_finish(dbg) dwarf_object_finish(dbg, NULL)
#define dwarf_dealloc_loc_head_c dwarf_loc_head_c_dealloc
#endif
