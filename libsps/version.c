#include "libsps/sps.h"

const char *sps_version(void)
{
    return SPS_VERSION;
}
