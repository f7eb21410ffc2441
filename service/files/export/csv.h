/* One kind's records as a sheet that a person can open and that an import reads back. */
#pragma once

#include "files/export/walk.h"

/* The kind is that of doses or of measurements. */
void csv_export(struct export *export, const struct kind *kind);
