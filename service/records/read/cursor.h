#include "records/ledger/cursor.h"
