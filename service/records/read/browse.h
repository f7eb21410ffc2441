#include "records/ledger/browse.h"
