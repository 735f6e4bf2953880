/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The drop-in has the soname of the system's library, so it needs that one under another name.
 * Linking against this empty library records the name; at run time a client bears it.
 */
typedef int lbv_system_name_is_empty;
