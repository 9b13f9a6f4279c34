/* A stand-in for libnvidia-ml with one card, after the signatures and return codes of nvml.h. */

#include <string.h>

enum { SUCCESS = 0, INVALID_ARGUMENT = 2, NO_PERMISSION = 4, NOT_FOUND = 6 };
enum { APPLICATIONS_CLOCKS_SETTING = 2 };

static const char UUID[] = "GPU-stand-in";
static const unsigned CLOCKS[] = {1980, 1410, 345};
static unsigned locked_mhz, limit_mw = 700000, is_denied;

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 1; return SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **card) { *card = &limit_mw; return index ? INVALID_ARGUMENT : SUCCESS; }
int nvmlDeviceGetHandleByUUID(const char *uuid, void **card) { *card = &limit_mw; return strcmp(uuid, UUID) ? NOT_FOUND : SUCCESS; }
int nvmlDeviceGetUUID(void *card, char *uuid, unsigned length) { strncpy(uuid, UUID, length); return SUCCESS; }

int nvmlDeviceGetSupportedMemoryClocks(void *card, unsigned *count, unsigned *mhz) {
    *count = 1;
    *mhz = 2619;
    return SUCCESS;
}

int nvmlDeviceGetSupportedGraphicsClocks(void *card, unsigned memory_mhz, unsigned *count, unsigned *mhz) {
    *count = 3;
    memcpy(mhz, CLOCKS, sizeof CLOCKS);
    return memory_mhz == 2619 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetClockInfo(void *card, int type, unsigned *mhz) { *mhz = locked_mhz ? locked_mhz : CLOCKS[0]; return SUCCESS; }

int nvmlDeviceGetCurrentClocksThrottleReasons(void *card, unsigned long long *reasons) {
    *reasons = locked_mhz ? APPLICATIONS_CLOCKS_SETTING : 0;
    return SUCCESS;
}

int nvmlDeviceSetGpuLockedClocks(void *card, unsigned least, unsigned most) {
    if (is_denied) return NO_PERMISSION;
    if (least > most) return INVALID_ARGUMENT;
    locked_mhz = most;
    return SUCCESS;
}

int nvmlDeviceResetGpuLockedClocks(void *card) { return nvmlDeviceSetGpuLockedClocks(card, 0, 0); }
int nvmlDeviceGetPowerManagementLimit(void *card, unsigned *mw) { *mw = limit_mw; return SUCCESS; }

int nvmlDeviceGetPowerManagementLimitConstraints(void *card, unsigned *least, unsigned *most) {
    *least = 200000;
    *most = 700000;
    return SUCCESS;
}

int nvmlDeviceSetPowerManagementLimit(void *card, unsigned mw) {
    /* No card takes 1 mW, so the test says with it that the user is root no longer. */
    if (mw == 1) is_denied = 1;
    if (is_denied) return NO_PERMISSION;
    if (mw < 200000 || mw > 700000) return INVALID_ARGUMENT;
    limit_mw = mw;
    return SUCCESS;
}
