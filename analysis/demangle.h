/* C++ names, for people. The caller frees each result. */
#pragma once
#include <stddef.h>

/* A copy of `name` if it is not mangled. */
char *tl_demangle(const char *name);

/* Demangled, and cut to `width` characters by dropping what says least: the parameters, then the
 * namespaces, then nested template arguments from the innermost out, and last the middle. */
char *tl_short_name(const char *name, size_t width);
