// Reductions done serially, and operands on which the order of the steps does not matter.
#pragma once

#include "elements.h"

// Floating-point operands are such that every partial result is exact.
void draw_operand(const struct element* element, shmemx_op_t op, int member, uint64_t* random,
                  void* operand);

// Combines `count` operands that lie `stride` bytes apart. With none, the result is zero.
void reduce_serially(const struct element* element, shmemx_op_t op, void* result,
                     const void* operands, size_t stride, int count);

// Gives equal results equal bytes: it clears padding, and the sign of a complex number's zeros.
void normalise(const struct element* element, void* data, size_t count);
