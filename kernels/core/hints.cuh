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

// Two words as one number. Written with a shift, this would cost instructions.
DEVICE u64 joined(u32 low, u32 high) {
#ifdef __CUDACC__
  u64 both;
  asm("mov.b64 %0,{%1,%2};" : "=l"(both) : "r"(low), "r"(high));
  return both;
#else
  return u64(high) << 32 | low;
#endif
}

// One instruction, where ptxas would spend one on each constant.
template <u32 MASK, u32 SET> DEVICE u32 masked_and_set(u32 word) {
#ifdef __CUDACC__
  asm("lop3.b32 %0,%0,%1,%2,0xea;" : "+r"(word) : "n"(MASK), "n"(SET));
  return word;
#else
  return (word & MASK) | SET;
#endif
}

// sum + a * b. Written with a carry, this becomes one instruction; ptxas would make three of a wide multiply-add.
DEVICE u64 multiply_add(int a, int b, u64 sum) {
#ifdef __CUDACC__
  asm("{.reg .b32 l,h;mov.b64 {l,h},%0;mad.lo.cc.u32 l,%1,%2,l;madc.hi.s32 h,%1,%2,h;mov.b64 %0,{l,h};}"
      : "+l"(sum)
      : "r"(a), "r"(b));
  return sum;
#else
  return sum + i64(a) * b;
#endif
}

// `steps` strides on from an address.
DEVICE const char *stepped(const char *at, int steps, int stride) {
  return reinterpret_cast<const char *>(multiply_add(stride, steps, reinterpret_cast<u64>(at)));
}

// Keeps an object of this thread's in memory, and has it read anew from here on.
template <class T> DEVICE const T &in_memory(const T &object) {
#ifdef __CUDACC__
  u64 address = __cvta_generic_to_local(&object);
  asm volatile("" : "+l"(address) : : "memory");
  return *static_cast<const T *>(__cvta_local_to_generic(address));
#else
  return object;
#endif
}
