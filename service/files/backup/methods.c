#include "files/backup/methods.h"

const struct method backup_methods[] = {{0}};
