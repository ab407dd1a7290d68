/* Says where the demo will run. Succeeds only where there is a GPU. */
#include <matreduce.h>
#include <stdio.h>

int main(void) {
  if (matreduce_device_count() > 0) {
    printf("libmatreduce %s runs on the GPU.\n", matreduce_version());
    return 0;
  }
  printf("libmatreduce %s runs on the CPU. It found no GPU: %s\n", matreduce_version(), matreduce_last_error());
  return 1;
}
