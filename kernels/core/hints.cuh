// Steps that change no value, and steer what nvcc and ptxas make of the code around them.
#pragma once
#include "core/base.cuh"

// Hides where a pointer came from. Otherwise nvcc rebuilds each load's address from a loop's inputs, which takes
// several times the registers and instructions of stepping the one pointer.
DEVICE const char *opaque(const char *pointer) {
#ifdef __CUDACC__
  asm("" : "+l"(pointer));
#endif
  return pointer;
}

// The same for a number, which nvcc would otherwise fold into each of its uses.
DEVICE u32 opaque(u32 number) {
#ifdef __CUDACC__
  asm("" : "+r"(number));
#endif
  return number;
}

// Moves a pointer on, and returns where it was.
DEVICE const char *advance(const char *&pointer, i64 bytes) {
  const char *const before = pointer;
  pointer = opaque(pointer + bytes);
  return before;
}

// Pins a number to this point of the program. What leads to it cannot sink into a later branch, and what follows from
// it cannot be hoisted out of a loop, where it would hold registers.
template <class T> DEVICE T pinned(T number) {
  if constexpr (sizeof(T) == sizeof(u64)) {
    return u64(pinned<u32>(number >> 32)) << 32 | pinned<u32>(number);
  } else {
    u32 word = number;
#ifdef __CUDACC__
    asm volatile("" : "+r"(word));
#endif
    return word;
  }
}

// `steps` strides on from an address. Written with a carry, this becomes one instruction; ptxas would make three of a
// wide multiply-add.
DEVICE const char *stepped(const char *at, int steps, int stride) {
#ifdef __CUDACC__
  uint2 words;
  asm("mov.b64 {%0,%1},%2;" : "=r"(words.x), "=r"(words.y) : "l"(at));
  asm("mad.lo.cc.u32 %0,%2,%3,%4;madc.hi.s32 %1,%2,%3,%5;"
      : "=r"(words.x), "=r"(words.y)
      : "r"(stride), "r"(steps), "r"(words.x), "r"(words.y));
  asm("mov.b64 %0,{%1,%2};" : "=l"(at) : "r"(words.x), "r"(words.y));
  return at;
#else
  return at + i64(steps) * stride;
#endif
}

// sum + a * b, which nvcc would otherwise take apart into a product and a sum of its own.
DEVICE u64 multiply_add(int a, int b, u64 sum) {
#ifdef __CUDACC__
  asm("mad.wide.s32 %0,%1,%2,%0;" : "+l"(sum) : "r"(a), "r"(b));
  return sum;
#else
  return sum + i64(a) * b;
#endif
}
