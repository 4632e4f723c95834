// Runs a kernel's grid on one CPU thread.
#pragma once

#include "device.h"
#include <cstddef>
#include <functional>

constexpr size_t MOST_SHARED_BYTES = 227 << 10;

[[noreturn]] void fail(const char* why);
void run_grid(Index blocks, unsigned threads, size_t shared_bytes, const std::function<void()>& kernel);
