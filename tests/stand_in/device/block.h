// One thread block, its threads run as fibres.
#pragma once
#include "device.h"

namespace stand_in {

std::optional<std::string> run_block(const Grid &grid, unsigned index);

// Stops the block, from one of its threads. No destructor runs.
[[noreturn, gnu::format(printf, 1, 2)]] void fault(const char *format, ...);

[[gnu::visibility("hidden")]] extern Range running_stack;

} // namespace stand_in
