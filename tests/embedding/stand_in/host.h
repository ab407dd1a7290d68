// What the scenarios of this folder need beyond ../cuda/host.h.
#pragma once
#include "../cuda/host.h"

#include <control.h>

// Makes that GPU's primary context current.
void use_device(CUdevice device);
