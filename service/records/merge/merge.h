#include "records/ledger/merge.h"
