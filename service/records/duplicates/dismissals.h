#pragma once

#include "records/ledger/dismissals.h"
