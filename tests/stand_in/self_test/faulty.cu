// A block sum, and one mistake for each of the stand-in's checks to find.
extern __shared__ uint4 shared_memory[];

extern "C" __global__ void KERNEL_NAME(int mistake, unsigned *data, const unsigned *pageable) {
  __shared__ unsigned warp_sums[8];
  unsigned *staged = reinterpret_cast<unsigned *>(shared_memory);
  const unsigned thread = threadIdx.x;
  staged[thread + (mistake == 1)] = data[thread + (mistake == 2)];
  if (mistake == 3 && thread < 32)
    __syncthreads();
  __syncthreads();
  unsigned sum = staged[blockDim.x - 1 - thread];
  if (mistake == 4)
    sum += __ldg(reinterpret_cast<const uint4 *>(data + 1)).y;
  if (mistake == 5)
    sum += *pageable;
  for (int step = 16; step > 0 && !(mistake == 6 && thread == 7); step /= 2)
    sum += __shfl_down_sync(~0u, sum, step);
  if (thread % 32 == 0)
    warp_sums[thread / 32] = sum;
  if (mistake != 7)
    __syncthreads();
  if (thread == 0)
    for (const unsigned warp_sum : warp_sums)
      atomicAdd(&data[0], warp_sum);
}
