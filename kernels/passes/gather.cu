// Copies the elements that a map stands for, and any mask bytes, to where plain loads find them. That serves the edges
// of a matrix with a border. The job keeps every axis; its values are the elements, and its indices the mask bytes.
#include "blocks/entry.cuh"
#include "blocks/sieve/places.cuh"
#include "core/threads.cuh"

using E = R::Element;

KERNEL(const __grid_constant__ Job job, char *, NoMembers, const __grid_constant__ KernelSieve sieve) {
  share_sieve(sieve);
  const u32 number = blockIdx.x * u32(WIDE_BLOCK) + threadIdx.x;
  if (number >= u32(job.results))
    return;
  const Place place = place_of(job, number);
  const Spaced from = locate(reinterpret_cast<const char *>(job.data + weigh<&Axis::stride>(job, place)), 0, 1);
  const i64 to = weigh<&Axis::values_stride>(job, place);
  *reinterpret_cast<E *>(job.values + to) = from.data ? load<E>(from.data) : shared_sieve().map.constant;
  if (job.indices)
    *reinterpret_cast<u8 *>(job.indices + to / sizeof(E)) = from.mask ? load<u8>(from.mask) : 1;
}
