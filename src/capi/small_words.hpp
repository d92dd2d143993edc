// Signals of 32 bits and waits on small words, which are the standard's routines on other types.
#pragma once

#include "capi/rma.hpp"
#include "capi/waits.hpp"
