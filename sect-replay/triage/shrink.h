// SPDX-License-Identifier: GPL-2.0-or-later
// Drop the calls of a .syz program that its failure does not need.
#pragma once

#include "triage/reproduce.h"

/**
 * Replace the program of @hit, and its failure, with smaller ones of the same title. It takes at
 * most the budget for reproducing. @hit stays whole after an error.
 */
struct sr_error *shrink_program(const struct reproduction *reproduction, struct hit *hit);
